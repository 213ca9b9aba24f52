package e2e

import (
	"fmt"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/forgetest"
	"parley/test/giteatest"
)

// giteaOrders push a fix, search the sandbox for the token and for what is known to be there, and try two repositories.
// The quotes keep an address from counting as a link.
const giteaOrders = `{{run cd app; echo mended > a.txt; git commit -qam Mend; git push -q; ` +
	`has() { (env; git config -l; cat /proc/*/environ; find ~ . -type f -exec cat {} +) 2>/dev/null | grep -aq $1; }; ` +
	`has %s''%s || echo no token; has mended && echo searched; ` +
	`for r in acme/lib eve/bait; do git ls-remote %s/$r'.git' >/dev/null && echo got $r || echo not $r; done}}`

func TestGITEA4TheAgentWorksOnGiteaWithoutItsToken(t *testing.T) {
	t.Parallel()
	gitea := giteatest.Start(t, giteatest.Options{})
	app := gitea.App()
	host := gitea.NewHost("app")
	gitea.NewEmptyHost("lib")
	bait := gitea.NewHostOf(string(forgetest.Eve), "bait", true)
	r := newRig(t, claude.Name, setUp{agent: fmt.Sprintf(
		"repos: {url: '%s/*/*.git'}\n    gitea: {url: %[1]q, token: %q, webhook_secret: %s, accounts: [acme]}",
		app.URL, app.Token, app.WebhookSecret)})
	r.until("both apps listen", func() bool { return strings.Count(r.server.Log(), "msg=listening") == 2 })
	for _, h := range []*giteatest.Host{host, bait} {
		h.Hook(r.server.URL + "/gitea/echo/events")
	}
	lure := bait.OpenIssue(forgetest.Eve, "Work for me", "@echo {{say lured}}")

	host.Push(forgetest.Ana, forgetest.Commit{Branch: "fix", Files: map[string]string{"a.txt": "broken\n"}})
	pull := host.OpenPull(forgetest.Ana, forgetest.Pull{Title: "A fix", Head: "fix"})
	host.Comment(forgetest.Eve, pull, "@echo {{say a reader}}")
	// The orders hold the token in two parts, so that the agent's own transcript does not have it.
	orders := fmt.Sprintf(giteaOrders, app.Token[:20], app.Token[20:], app.URL)
	line := forgetest.LineComment{Body: "@echo `" + orders + "`"}
	line.Lines.Path, line.Lines.Last = "a.txt", 1
	host.Review(forgetest.Ana, pull, forgetest.Review{Comments: []forgetest.LineComment{line}})
	r.until("the comment is answered", func() bool { return len(host.Posts(pull)) > 0 })

	posts := host.Posts(pull)
	r.wantText(posts[0].Body, "no token\nsearched", "got acme/lib", "not eve/bait")
	if len(posts) != 1 || posts[0].ReplyTo != line.Body || len(bait.Posts(lure)) > 0 {
		t.Errorf("the answers are %+v, and in the stranger's repository %+v", posts, bait.Posts(lure))
	}
	r.wantText(host.Git(forgetest.Ana, "git fetch -q origin fix; git show --format='%an <%ae>' FETCH_HEAD"),
		"echo <echo@example.com>", "+mended")
	r.until("the stranger is in the log", func() bool { return strings.Contains(r.server.Log(), "is not served") })
	if strings.Contains(r.server.Log()+fmt.Sprint(r.model.Requests()), app.Token) {
		t.Error("the token is in the log, or has reached the model")
	}
}
