package git

import (
	"regexp"
	"strings"
)

// address is a repository's URL, or the beginning of one, in its parts.
type address struct {
	// scheme is "ssh" for the form user@host:path too.
	scheme string
	// site is the user, the host and the port, as they are written.
	site string
	// path has no slash before it, unless the form user@host:/path has one.
	path string
}

func parseAddress(url string) address {
	if scheme, rest, found := strings.Cut(url, "://"); found {
		site, path, _ := strings.Cut(rest, "/")
		return address{scheme: scheme, site: site, path: path}
	}
	site, path, found := strings.Cut(url, ":")
	if !found || strings.Contains(site, "/") {
		return address{scheme: "file", path: url}
	}
	return address{scheme: "ssh", site: site, path: path}
}

// isHTTP reports whether the address is an http:// or https:// one.
func (a address) isHTTP() bool { return a.scheme == "http" || a.scheme == "https" }

// host leaves out the user and the port.
func (a address) host() string {
	host := a.site[strings.LastIndex(a.site, "@")+1:]
	return strings.TrimSuffix(host, portSuffix.FindString(host))
}

var portSuffix = regexp.MustCompile(`:\d*$`)

// aliases are the other ways in which people write the address, as they do in .gitmodules.
func (a address) aliases() []string {
	if !a.isHTTP() && a.scheme != "ssh" {
		return nil
	}
	host, path := a.host(), strings.TrimPrefix(a.path, "/")
	return []string{"https://" + host + "/" + path, "git@" + host + ":" + path, "ssh://git@" + host + "/" + path}
}
