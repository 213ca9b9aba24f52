package e2e

import (
	"fmt"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	gh "parley/test/githubtest"
	"parley/test/gittest"
	"parley/test/scripted"
)

// commitOn has a person put a commit with no changes on top of parent, and force these refs to it.
func commitOn(host *gittest.Host, parent, subject string, refs ...string) string {
	const script = "c=$(git commit-tree -p %s -m %s %[1]s^{tree})\n" +
		"for r in %[3]s; do git update-ref refs/$r $c; done; echo $c"
	return host.Run(fmt.Sprintf(script, parent, subject, strings.Join(refs, " ")))
}

// lastPrompt is what the agent read in the newest turn that ran a command.
func (r *rig) lastPrompt() string {
	all := r.model.Requests()
	return all[len(all)-2].New(scripted.User)
}

func TestLIFE8GRANT7PeoplesCommitsOnItsOwnBranchAreSafe(t *testing.T) {
	t.Parallel()
	quiet, host := gittest.New(t), gittest.New(t)
	repos := fmt.Sprintf("repos: [{url: %q, token: %s, dir: a}, {url: %q, token: %[2]s, dir: b}]",
		quiet.URL, gittest.Token, host.URL)
	r := newRig(t, claude.Name, setUp{top: operators + "policy: [{tool: push, action: allow}]", agent: repos})
	r.slack.Unlimited()
	const log = "{{run git -C ~/b log --format=%s | xargs}}"
	root := r.ask("{{run ln -s $PWD/b ~/b; git -C ~/b commit -q --allow-empty -m mine; git -C ~/b push -q}}")
	r.settled(root)
	branch := "parley/" + r.newest()
	unasked := quiet.Served.Load()

	// The same move is followed in a warm turn, and again once that turn is undone.
	commitOn(host, branch, "fix", "heads/"+branch)
	// A host that is slow to answer is waited for by the turn after.
	r.until("the tree has followed", func() bool { return r.followUp(root, log) == "Output: fix mine first" })
	r.wantText(r.lastPrompt(), "Someone else pushed to the branch "+branch+" of "+host.URL, "has followed")
	if quiet.Served.Load() != unasked {
		t.Error("a warm turn asked a host that the conversation has never pushed to")
	}
	r.wantText(r.command(root, "!undo"), "Undone")
	r.wantText(r.followUp(root, log), "Output: fix mine first")
	r.wantText(r.lastPrompt(), "Someone else pushed to the branch "+branch)

	// After a restart it still knows which commit is whose.
	r.wantText(r.followUp(root, "{{run git -C ~/b commit -q --allow-empty -m more; git -C ~/b push -q; echo ok}}"), "ok")
	r.must(r.server.Stop())
	r.start()
	r.wantText(r.followUp(root, "{{run git -C ~/b push -qf origin HEAD~:"+branch+" && echo free}}"), "Output: free")
	if strings.Contains(r.lastPrompt(), "Someone else") {
		t.Errorf("nobody had moved the branch, and the agent read %q", r.lastPrompt())
	}
	dropping := r.reply(ana, root, "{{run git -C ~/b push -qf origin HEAD~2:"+branch+"}}")
	card := r.card(root)
	r.wantText(card.String(), "Undoes something that a person did", "drops what someone else pushed", "fix (test)")
	r.wantText(host.Refs(), branch+"=fix")
	r.wantText(fmt.Sprint(card.Buttons()), "[Approve Deny]")
	r.app.Click(ben, card, "Approve")
	r.decided(dropping)
	r.wantText(host.Refs(), branch+"=mine")
}

func TestLIFE8TheTreeFollowsAPullRequestThatItsAuthorRewrites(t *testing.T) {
	t.Parallel()
	f := newForge(t, claude.Name)
	head := commitOn(f.host, "dev", "proposed", "heads/dev", "pull/1/head")
	pull := f.Open(gh.Issue{By: gh.Ana, Branch: "dev", Commit: head})
	f.comment(pull, "{{run git commit -q --allow-empty -m mended; git push -q; git tag stale}}")

	// The mention names the old head, as one does that has waited for its turn.
	commitOn(f.host, "trunk", "rebased", "heads/dev", "pull/1/head")
	f.comment(pull, "{{run git log --format=%s | xargs; git push -q --force-with-lease origin stale:dev}}")
	answers := strings.Join(f.Answers(pull), "\n")
	f.wantText(answers, "rebased first", "nobody could approve it", "rebased (test)", "brings back")
	f.wantText(f.lastPrompt(), "Someone else rewrote the branch dev", "which is not checked out")
	f.wantText(f.host.Refs(), "dev=rebased")
}
