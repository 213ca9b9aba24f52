package git

import (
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
