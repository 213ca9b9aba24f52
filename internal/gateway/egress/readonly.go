package egress

import (
	"net/http"
	"slices"
	"strings"
)

// registries are the hosts that the word Registries stands for.
var registries = []string{
	"proxy.golang.org", "sum.golang.org", "registry.npmjs.org", "registry.yarnpkg.com",
	"pypi.org", "files.pythonhosted.org", "index.crates.io", "static.crates.io", "rubygems.org", "index.rubygems.org",
	"repo.maven.apache.org", "repo1.maven.org", "api.nuget.org",
}

// uploadHosts take packages for those registries, and no install needs them.
var uploadHosts = []string{"registry.npmjs.com", "upload.pypi.org", "crates.io", "www.nuget.org"}

// isRegistry reports whether a host is read-only unless the owner lists its name.
func isRegistry(t target) bool {
	return slices.Contains(registries, t.host) || slices.Contains(uploadHosts, t.host)
}

// audits are where npm, yarn and pnpm POST a list of packages, to learn of their flaws.
var audits = []string{
	"/-/npm/v1/security/advisories/bulk", "/-/npm/v1/security/audits/quick", "/-/npm/v1/security/audits",
}

// overrides are headers with which some servers take a request for one of another method or path.
var overrides = []string{
	"X-Http-Method-Override", "X-Http-Method", "X-Method-Override", "X-Original-Url", "X-Rewrite-Url",
}

func hasOverride(r *http.Request) bool {
	for name := range r.Header {
		if slices.Contains(overrides, http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-"))) {
			return true
		}
	}
	return r.URL.Query().Has("_method")
}

func isUpgrade(r *http.Request) bool { return r.Header.Get("Upgrade") != "" }

// onlyReads reports whether a request changes nothing. root is the path at which a registry would be.
func onlyReads(r *http.Request, root string) bool {
	if isUpgrade(r) || hasOverride(r) {
		return false
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return r.ContentLength == 0
	}
	if r.Method != http.MethodPost || r.URL.RawQuery != "" {
		return false
	}
	// An audit's path is matched whole, since an API may take any ending for the name of a file to create.
	path := r.URL.EscapedPath()
	isAudit := slices.Contains(audits, strings.TrimPrefix(path, root))
	isGitFetch := strings.HasSuffix(path, "/git-upload-pack") &&
		slices.Equal(r.Header.Values("Content-Type"), []string{"application/x-git-upload-pack-request"})
	return isAudit || isGitFetch
}
