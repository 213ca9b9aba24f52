package repolist

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// location is where a repository, a pattern or a web page is, whichever protocol reaches it.
type location struct {
	// base is the address as far as its path.
	base string
	host string
	// web is true for an http:// or https:// address. Only then is port that of the web pages.
	web  bool
	port string
	// path has no ".git" at its end.
	path []string
}

var (
	withScheme = regexp.MustCompile(`^((?i:(https?)|[a-z]+)://(?:[^/]*@)?([^/]*?)(?::(\d*))?/)(.*)$`)
	scpForm    = regexp.MustCompile(`^((?:[^/:]*@)?([^/:]+):/?)(.*)$`)
)

// locate returns false for what is no address.
func locate(url string) (location, bool) {
	var l location
	var path string
	if m := withScheme.FindStringSubmatch(url); m != nil {
		l = location{base: m[1], web: m[2] != "", host: m[3], port: m[4]}
		path = m[5]
	} else if m := scpForm.FindStringSubmatch(url); m != nil && !strings.Contains(url, "://") {
		l = location{base: m[1], host: m[2]}
		path = m[3]
	} else {
		return l, false
	}
	l.host = strings.TrimPrefix(strings.ToLower(l.host), "www.")
	l.path = segments(path)
	return l, true
}

func segments(path string) []string {
	return strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
}

func (l location) sameSite(other location) bool {
	return l.host == other.host && (l.port == other.port || l.web != other.web)
}

// endsWith reports whether the last segments of the path are these.
func (l location) endsWith(name []string) bool {
	return len(name) <= len(l.path) && slices.EqualFunc(l.path[len(l.path)-len(name):], name, strings.EqualFold)
}

// Same reports whether two addresses are of one repository, as its https:// and its SSH address are.
func Same(a, b string) bool {
	here, ok := locate(a)
	there, otherOK := locate(b)
	return ok && otherOK && here.sameSite(there) && slices.EqualFunc(here.path, there.path, strings.EqualFold)
}

// Host gives the name of the host in an address, or "localhost" for a folder.
func Host(url string) string {
	at, _ := locate(url)
	return cmp.Or(at.host, "localhost")
}

// Name is what people call a repository: OWNER/NAME, or the name of a folder.
func Name(url string) string {
	if at, ok := locate(url); ok && at.host != "" {
		return strings.Join(at.path, "/")
	}
	parts := segments(strings.TrimSuffix(url, "/.git"))
	return parts[len(parts)-1]
}
