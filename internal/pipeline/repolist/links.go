package repolist

import (
	"regexp"
	"slices"
	"strings"

	"parley/internal/gateway/git"
)

// Linked gives the addresses of the matching repositories that a Markdown text links to, in order and once each. It
// stops after one more than Max. Links in a code block do not count, since a pasted log is full of them.
func Linked(patterns []git.Repo, text string) (urls []string) {
	for i, part := range strings.Split(text, "```") {
		if i%2 == 1 {
			continue
		}
		for _, link := range linksIn(part) {
			at, _ := locate(link)
			for _, url := range atAddress(patterns, nil, at) {
				urls = withURL(urls, url)
			}
			if len(urls) > Max {
				return urls
			}
		}
	}
	return urls
}

// link matches a web address, after any underscores that open emphasis.
var link = regexp.MustCompile("(_*)((?i:https?)://[!#-&+-;=?-Z^_a-z~]+)")

// linksIn finds the web addresses in a text, without their queries and the punctuation that follows them.
func linksIn(text string) (links []string) {
	for _, m := range link.FindAllStringSubmatch(text, -1) {
		emphasis, address := m[1], m[2]
		if end := strings.IndexAny(address, "?#,;"); end >= 0 {
			address = address[:end]
		}
		if len(address) <= maxName {
			links = append(links, strings.TrimRight(address, ".:!~"+emphasis))
		}
	}
	return links
}

// pages are what follows a repository's path in the addresses of its pages, on GitHub, GitLab, Gitea and Bitbucket.
var pages = []string{
	"pull", "pulls", "pull-requests", "merge_requests", "issues", "discussions", "wiki", "actions",
	"blob", "tree", "src", "raw", "blame", "commit", "commits", "compare", "branches", "tags", "releases",
	"security", "runs", "deployments", "milestone", "milestones", "labels", "edit", "archive",
}

// repoPaths lists the paths that the repository may have to which a page belongs, the likeliest first.
func (l location) repoPaths() (paths [][]string) {
	// GitLab ends a repository's path with "-", and a name before that may be a page's, as in acme/tools/wiki.
	if n := slices.Index(l.path, "-"); n > 0 && l.web {
		paths = append(paths, l.path[:n])
	}
	for n := 1; n < len(l.path) && l.web; n++ {
		if slices.Contains(pages, l.path[n]) {
			paths = append(paths, l.path[:n])
		}
	}
	return append(paths, l.path)
}
