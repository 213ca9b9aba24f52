package git

import (
	"regexp"
	"slices"
	"strings"
)

// maxURL is far more than any repository's address.
const maxURL = 1000

// plain is what a * stands for. It has nothing that a URL, a path or a shell gives a meaning to.
const plain = `([A-Za-z0-9_.-]*)`

// IsPattern reports whether the URL has a * in its path, and none in its host or user.
func (r Repo) IsPattern() bool {
	a := parseAddress(r.URL)
	return strings.Contains(a.path, "*") && !strings.Contains(a.site, "*")
}

// Match gives the repository at url, if the pattern stands for it. A * is all or a part of one segment of the path.
// The result is spelt as the pattern is, has its credentials and branch, and has its own name as its folder.
func (r Repo) Match(url string) (Repo, bool) {
	if !r.IsPattern() || len(url) > maxURL {
		return Repo{}, false
	}
	fixed := strings.Split(r.prefix(), "*")
	for i, part := range fixed {
		fixed[i] = "(?i:" + regexp.QuoteMeta(part) + ")"
	}
	shape, err := regexp.Compile("^" + strings.Join(fixed, plain) + "$")
	if err != nil {
		return Repo{}, false
	}
	found := shape.FindStringSubmatch(Repo{URL: url}.prefix())
	if found == nil {
		return Repo{}, false
	}
	match := r
	for _, filling := range found[1:] {
		match.URL = strings.Replace(match.URL, "*", filling, 1)
	}
	// The ending is measured on the pattern, since a filling may itself end in ".git".
	ending := strings.TrimPrefix(r.URL, r.prefix())
	segments := strings.Split(parseAddress(strings.TrimSuffix(match.URL, ending)).path, "/")
	for i, wanted := range strings.Split(parseAddress(r.prefix()).path, "/") {
		if strings.Contains(wanted, "*") && !isName(segments[i]) {
			return Repo{}, false
		}
	}
	match.Dir = segments[len(segments)-1]
	return match, true
}

// isName reports whether a segment can only be the name of a repository or a group. It does not climb, is no option,
// and does not lead into a repository's own files.
func isName(segment string) bool {
	lower := strings.ToLower(segment)
	badEnd := slices.ContainsFunc([]string{".", ".git"}, func(end string) bool { return strings.HasSuffix(lower, end) })
	return segment != "" && segment[0] != '-' && !badEnd && !strings.Contains(segment, "..")
}
