package e2e

import (
	"fmt"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/test/gittest"
	"parley/test/slacktest"
)

// withOwners gives a host several repositories, each with a file that names it, and returns the host's address.
func withOwners(host *gittest.Host, names ...string) (site string) {
	for _, name := range names {
		host.Run(fmt.Sprintf("cd ../seed; echo %s > name; git add name; git commit -qm %[1]s; "+
			"git clone -q --bare . ../%[1]s.git", name))
	}
	return strings.TrimSuffix(host.URL, "/app.git")
}

// plainClone has the agent run git clone, with quotes that keep the address from counting as a link.
func plainClone(site, name string) string {
	return fmt.Sprintf("{{run git clone -q %s/'%s'}}", site, name)
}

func TestREPO7TheAgentChecksARepositoryOutAndPushesInOneTurn(t *testing.T) {
	t.Parallel()
	for _, runtime := range []string{claude.Name, codex.Name} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			host := gittest.New(t)
			site := withOwners(host, "acme/app", "acme/lib")
			r := newRig(t, runtime, setUp{agent: fmt.Sprintf("repos: {url: '%s/acme/*.git', token: %s}", site, gittest.Token)})
			r.slack.Unlimited()
			// The folder of its name is in use, so the repository gets another.
			root := r.ask(`{{run mkdir app}} {{tool checkout {"repository":"app"} }} ` +
				"{{run (cd acme-app && git commit -q --allow-empty -m mine && git push -q && cat name)}}")
			r.wantText(strings.Join(r.settled(root), "\n"), "in the folder acme-app", "\nacme/app")
			branch := "parley/" + r.newest()
			r.wantText(host.Run("git -C ../acme/app.git log -1 --format=%s "+branch), "mine")

			// The agent's own clone of a match is taken as it is.
			r.wantText(r.followUp(root, plainClone(site, "acme/lib")+` {{tool checkout {"repository":"lib"} }}`),
				"in the folder lib already")
			r.wantText(r.followUp(root, `{{tool checkout {"repository":"missing"} }}`), "could not be checked out")
			if listed := r.command(root, "!repo"); strings.Contains(listed, "missing") || !strings.Contains(listed, "/lib") {
				t.Errorf("the list is %q", listed)
			}

			host.Run("cd ../acme/app.git; git update-ref refs/heads/" + branch +
				" $(git commit-tree -m theirs -p " + branch + " " + branch + "^{tree})")
			r.until("the tree has followed", func() bool {
				return strings.Contains(r.followUp(root, "{{run git -C acme-app log -1 --format=%s}}"), "theirs")
			})
		})
	}
}

func TestREPO3REPO4REPO6RepositoriesComeByCommandLinkAndFlag(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	site := withOwners(host, "acme/app", "labs/app", "acme/lib")
	r := newRig(t, claude.Name, setUp{agent: fmt.Sprintf("repos: {url: '%s/*/*.git', token: %s}", site, gittest.Token)})
	r.slack.Unlimited()
	const names = "{{run grep . */name | xargs}}"

	root := r.ask("See " + site + "/acme/app/pull/3. " + names)
	r.wantText(strings.Join(r.settled(root), "\n"), "Output: acme/app")
	r.command(root, "!repo labs/app")
	r.command(root, "!repo acme/mistyped")
	r.wantText(r.followUp(root, names), "app/name:acme/app labs-app/name:labs/app")
	r.wantText(fmt.Sprint(r.app.Posts(root)), "mistyped.git is taken off")
	r.followUp(root, "{{say again}}")
	posts := r.app.Posts(root)
	if last := posts[len(posts)-1].String(); strings.Contains(last, "mistyped") {
		t.Errorf("the next answer is %q", last)
	}

	r.wantText(r.parley("run", "echo", "--repo", "acme/lib#dev", "--repo", "labs/app",
		"{{run cat app/name; git -C lib log --format=%s | xargs}}"), "labs/app\nfirst")
	r.wantFailure("is not a repository that this agent may use", "run", "echo", "--repo", "lib", "hello")
}

func TestREPO8REPO9APlainCloneNeedsConsentInAHeldTurnAndCountsAsAPrivateRepository(t *testing.T) {
	t.Parallel()
	host := gittest.New(t)
	site := withOwners(host, "acme/app")
	repos := fmt.Sprintf("repos: {url: '%s/acme/*.git', token: %s}", site, gittest.Token)
	r := newRig(t, claude.Name, setUp{agent: "hold: always\n    " + repos})
	r.slack.Unlimited()
	root := r.ask(plainClone(site, "acme/app") + " {{run cat app/name}}")
	r.until("the speaker is asked", func() bool { return len(r.app.DMs(ana)) > 0 })
	if asked := host.Requests.Load(); asked > 0 {
		t.Errorf("the host had %d requests before the speaker's consent", asked)
	}
	r.app.Click(ana, r.app.DMs(ana)[0], "Approve")
	r.wantText(strings.Join(r.settled(root), "\n"), "\nacme/app")

	// A restart empties what is known of the channel.
	r.slack.Share(slacktest.General)
	r.must(r.server.Stop())
	r.start()
	r.followUp(root, "{{run cat app/name}}")
	r.wantText(fmt.Sprint(r.app.Posts(root)), "may hold a private repository")
}
