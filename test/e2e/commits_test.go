package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	gh "parley/test/githubtest"
	"parley/test/gittest"
	"parley/test/slacktest"
	"parley/test/surfacetest"
	"parley/test/webtest"
)

const hookSecret = "dummy-secret-of-the-webhook"

// sendDocumentedWebhook runs the lines that docs/triggers.md gives, with a secret.
func (r *rig) sendDocumentedWebhook(secret string) (string, error) {
	page, err := os.ReadFile("../../docs/triggers.md")
	r.must(err)
	script := regexp.MustCompile("(?s)```sh\n(body=.*?)```").FindSubmatch(page)[1]
	return gittest.Shell(r, r.TempDir(), string(script), "PUBLIC_URL="+r.server.URL, "HOOK_SECRET="+secret)
}

func TestCOMMIT1COMMIT2COMMIT4EVENT5ASandboxCommitsAsTheApp(t *testing.T) {
	t.Parallel()
	g, host := gh.New(t, webtest.Serve), gittest.New(t)
	surfacetest.SkipIfUnchecked(t)
	g.UseGit(host)
	g.Granted["workflows"] = "write"
	r := newRig(t, claude.Name, setUp{
		top: fmt.Sprintf("users: {ana: {slack: %s, github: '1'}, ben: {role: operator, slack: %s}}", ana, ben),
		agent: fmt.Sprintf(`push_workflows: false
    repos: [{url: %s/acme/app.git}]
    github: {app_id: '42', private_key: {file: %s}, webhook_secret: %s, url: %[1]q, api_url: %[4]q}
    webhook: {secret: %s}
    triggers:
      - on: webhook
        action: deploy.failed
        match: {data.env: production}
        text: "{{run git commit -q --allow-empty -m triggered; git push -q}}"`,
			g.Options.URL, keyFile(t, g), g.Options.WebhookSecret, g.URL, hookSecret),
	})
	r.slack.Unlimited()
	r.until("every app listens", func() bool { return strings.Count(r.server.Log(), "msg=listening") == 3 })
	wantCommit := func(branch, message string) {
		t.Helper()
		const app = "echo[bot] <4+echo[bot]@users.noreply.127.0.0.1>\n"
		if got := host.Run("git log -1 --format='%an <%ae>%n%cn <%ce>%n%B' " + branch); got != app+app+message {
			t.Errorf("the commit is\n%s\nwant\n%s", got, app+app+message)
		}
	}
	const byAna = "\n\nCo-authored-by: ana <1+ana@users.noreply.127.0.0.1>"

	// One warm sandbox has two speakers, and the second is not linked.
	root := r.ask("{{run git commit -q --allow-empty -m linked; git push -q}}")
	r.settled(root)
	branch := "parley/" + r.newest()
	wantCommit(branch, "linked"+byAna)
	r.settled(r.reply(slacktest.Cy, root, "{{run git commit -q --allow-empty -m unlinked; git push -q}}"))
	wantCommit(branch, "unlinked")

	refused := r.followUp(root, "{{run mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml; "+
		"git add .github; git commit -qm workflow; git push -q}}")
	r.wantText(refused, "changes workflow files", "ci.yml", "push_workflows: true")
	wantCommit(branch, "unlinked")

	r.edit("push_workflows: false", "push_workflows: true", "is reloaded")
	pushing := r.reply(ana, root, "{{run git push -q}}")
	card := r.card(root)
	r.wantText(card.String(), "It changes workflow files", "ci.yml", "+on: push")
	wantCommit(branch, "unlinked")
	r.app.Click(ben, card, "Approve")
	r.decided(pushing)
	wantCommit(branch, "workflow"+byAna)
	r.until("the push's token is revoked", func() bool { return !slices.Contains(g.GitTokens(), "write+workflows") })

	refusal, err := r.sendDocumentedWebhook("another-secret")
	r.wantText(fmt.Sprint(refusal, err), "does not match the secret", "exit status 22")
	_, err = r.sendDocumentedWebhook(hookSecret)
	r.must(err)
	r.until("the trigger's run has pushed", func() bool { return strings.Contains(host.Refs(), "=triggered") })
	wantCommit(":/triggered", "triggered")
}
