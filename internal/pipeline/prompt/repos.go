package prompt

import (
	"fmt"
	"strings"

	"parley/internal/gateway/git"
)

// Repositories says where each repository is checked out. branch is the conversation's own.
func (p *Builder) Repositories(repos []git.Repo, branch string) {
	if len(repos) == 0 {
		return
	}
	var text strings.Builder
	fmt.Fprintf(&text, "You can fetch from these repositories, and push to the branch %s or to any whose name "+
		"begins with %[1]s-. Each was checked out in the folder named, on that branch.\n", branch)
	for _, r := range repos {
		fmt.Fprintf(&text, "- %s in %s\n", r.URL, r.Dir)
	}
	text.WriteString("Commit no file that may hold a secret. Git cannot open an editor here.")
	p.note(text.String())
}

// RepoPatterns says which other repositories the agent can ask for.
func (p *Builder) RepoPatterns(patterns []git.Repo) {
	if len(patterns) == 0 {
		return
	}
	var urls []string
	for _, pattern := range patterns {
		urls = append(urls, pattern.URL)
	}
	p.note("The checkout tool adds any repository that matches " + strings.Join(urls, " or ") + ".")
}
