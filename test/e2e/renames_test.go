package e2e

import (
	"net/http"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	gh "parley/test/githubtest"
)

func TestFACT3FACT7ACheckoutSurvivesRenames(t *testing.T) {
	t.Parallel()
	f := newForge(t, claude.Name)
	f.UseGit(f.host)
	pull := f.Open(gh.Issue{By: gh.Ana, Branch: "fix", Base: "dev", Files: []string{"proposed"}})
	f.comment(pull, "{{run git commit -q --allow-empty -m mine; git push -q; echo unpushed > draft}}")

	f.Rename("acme/shop")
	f.RenameBranch(gh.Ana, "trunk", "main")
	f.RenameBranch(gh.Ana, "dev", "stable")
	f.host.Before(func(r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/acme/app") {
			t.Errorf("the old name, which another repository can take, was used: %s", r.URL)
		}
	})
	// Only a conversation that still knows the commit as its own may replace it unasked.
	got := f.comment(pull, "{{run git diff --name-only origin/stable...HEAD; cat draft; "+
		"git commit -q --allow-empty --amend -m amended; git push -qf}}")
	f.wantText(got, "proposed", "unpushed")
	f.wantText(f.host.Refs(), "fix=amended")
	if prompt := f.lastPrompt(); strings.Contains(prompt, "Someone else") || !strings.Contains(prompt, "was renamed") {
		t.Errorf("the agent read %q", prompt)
	}

	// The head's new name closes the pull request, and the work goes on in a branch of the agent's own.
	f.RenameBranch(gh.Ana, "fix", "mend")
	f.comment(pull, "{{run git add draft; git commit -qm kept; git push -q origin HEAD:parley/"+f.newest()+"}}")
	f.wantText(f.lastPrompt(), "Someone else deleted the branch fix", "no longer open")
	f.wantText(f.host.Refs(), "=kept")
}
