package repolist

import (
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
)

// maxName is far more than any repository's address.
const maxName = 1000

// Match gives the repository at an address, with the settings of the first pattern that stands for it.
func Match(patterns []git.Repo, url string) (git.Repo, bool) {
	for _, pattern := range patterns {
		if repo, ok := pattern.Match(url); ok {
			return repo, true
		}
	}
	return git.Repo{}, false
}

// Find gives the address of the repository that a person or an agent means by NAME, OWNER/NAME, an address or a link.
// It is one of those that the thread has, or else one that a pattern matches. The error is a Refusal.
func Find(patterns []git.Repo, has []string, name string) (string, error) {
	if len(name) > maxName {
		return "", Refusal("that is too long for a repository's name")
	}
	if links := linksIn(name); len(links) > 0 {
		name = links[0]
	}
	var found []string
	if at, isAddress := locate(name); isAddress {
		found = atAddress(patterns, has, at)
	} else {
		found = byName(patterns, has, name)
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", Refusal(fmt.Sprintf("%s could be %s; say which", shown(name), quoted(found, " or ")))
	case len(patterns) == 0:
		return "", Refusal("this agent takes no further repositories; its owner can put a pattern in `repos`")
	}
	return "", Refusal(fmt.Sprintf("%s is not a repository that this agent may use; give OWNER/NAME or the address "+
		"of one that matches %s", shown(name), Patterns(patterns)))
}

// Patterns names some patterns in a sentence.
func Patterns(patterns []git.Repo) string {
	var urls []string
	for _, pattern := range patterns {
		urls = append(urls, pattern.URL)
	}
	return quoted(urls, " or ")
}

func quoted(urls []string, separator string) string {
	return "`" + strings.Join(urls, "`"+separator+"`") + "`"
}

// shown quotes what someone typed, without any password that it has.
func shown(typed string) string {
	if strings.Contains(typed, "://") && strings.Contains(typed, "@") {
		return "that address"
	}
	return "`" + strings.ReplaceAll(chat.Clip(chat.Visible(typed), 120), "`", "'") + "`"
}

// atAddress gives the repository that an address or a page belongs to, if the thread has it or can have it.
func atAddress(patterns []git.Repo, has []string, at location) []string {
	for _, path := range at.repoPaths() {
		known := slices.IndexFunc(has, func(url string) bool { return Same(url, at.base+strings.Join(path, "/")) })
		if known >= 0 {
			return has[known : known+1]
		}
		for _, pattern := range patterns {
			site, _ := locate(pattern.URL)
			if repo, ok := pattern.Match(site.base + strings.Join(path, "/")); ok && site.sameSite(at) {
				return []string{repo.URL}
			}
		}
	}
	return nil
}

// byName gives the repositories that a name may mean. Those that the thread has go before those that it could have,
// and a whole path goes before the end of a longer one.
func byName(patterns []git.Repo, has []string, name string) []string {
	path := segments(name)
	var known []string
	for _, url := range has {
		if at, _ := locate(url); at.endsWith(path) {
			known = withURL(known, url)
		}
	}
	if len(known) > 0 {
		return known
	}
	var whole, partial []string
	for _, pattern := range patterns {
		site, _ := locate(pattern.URL)
		missing := max(len(site.path)-len(path), 0)
		repo, ok := pattern.Match(site.base + strings.Join(slices.Concat(site.path[:missing], path), "/"))
		if ok && missing == 0 {
			whole = withURL(whole, repo.URL)
		} else if ok {
			partial = withURL(partial, repo.URL)
		}
	}
	if len(whole) > 0 {
		return whole
	}
	if len(partial) > 0 {
		return partial
	}
	// It may be an address without its scheme.
	at, _ := locate("https://" + name)
	return atAddress(patterns, has, at)
}

func withURL(urls []string, url string) []string {
	if slices.ContainsFunc(urls, func(other string) bool { return Same(other, url) }) {
		return urls
	}
	return append(urls, url)
}
