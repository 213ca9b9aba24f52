package git

import (
	"slices"
	"strings"
)

// entrance is a beginning of URLs that git in the sandbox sends to the gateway.
type entrance struct {
	// typed is the beginning as the sandbox has it, and configured is the same as repo has it.
	typed, configured string
	// repo may be a pattern.
	repo Repo
}

// entrances has an entrance for each repository and pattern, and then one for each of their aliases.
// The gateway's paths have an entrance's number.
type entrances []entrance

func entrancesOf(repos []Repo) entrances {
	var direct, aliased entrances
	for _, r := range repos {
		fixed := r.prefix()
		if r.IsPattern() {
			fixed, _, _ = strings.Cut(fixed, "*")
		}
		direct = append(direct, entrance{typed: fixed, configured: fixed, repo: r})
		for _, alias := range parseAddress(fixed).aliases() {
			if alias != fixed {
				aliased = append(aliased, entrance{typed: alias, configured: fixed, repo: r})
			}
		}
	}
	return slices.Concat(direct, aliased)
}

// find gives the configured spelling of a URL that the sandbox has asked for. Git picks the longest beginning, which
// need not be the right one, so all are tried.
func (all entrances) find(typed string) (url string, found bool) {
	for _, e := range all {
		if len(typed) < len(e.typed) || !strings.EqualFold(typed[:len(e.typed)], e.typed) {
			continue
		}
		asked := e.configured + typed[len(e.typed):]
		if match, matched := e.repo.Match(asked); matched {
			return match.URL, true
		}
		if !e.repo.IsPattern() && e.repo.Is(asked) {
			return e.repo.URL, true
		}
	}
	return "", false
}
