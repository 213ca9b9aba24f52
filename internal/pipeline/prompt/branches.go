package prompt

import (
	"fmt"

	"parley/internal/gateway/git"
)

// BranchMoved says what someone else did to a branch, and what became of the working tree.
func (p *Builder) BranchMoved(repository string, m git.Move) {
	branch := fmt.Sprintf("the branch %s of %s", m.Branch, repository)
	var text string
	switch {
	case m.Now == "":
		text = fmt.Sprintf("Someone else deleted %s, which was at %.12s.", branch, m.Was)
	case m.Was == "":
		text = fmt.Sprintf("Someone else pushed to %s, which is at %.12s.", branch, m.Now)
	case m.Rewritten:
		text = fmt.Sprintf("Someone else rewrote %s: it was at %.12s, and is at %.12s.", branch, m.Was, m.Now)
	default:
		text = fmt.Sprintf("Someone else pushed to %s: it was at %.12s, and is at %.12s.", branch, m.Was, m.Now)
	}
	text += " " + outcomes[m.Outcome]
	if m.Now == "" && (m.Outcome == git.Moved || m.Outcome == git.Carried) {
		text += " It is at the tip of the branch that work starts from."
	}
	text += " A push that would undo what they did waits for approval."
	p.note(text)
}

// Pinned says what became of the working tree when it was to move to the commit that a message is about.
func (p *Builder) Pinned(o git.Outcome) {
	if o != git.Current && o != git.Elsewhere {
		p.note("The commit to work on has changed. " + outcomes[o])
	}
}

// BranchesUnknown says that a repository's host did not tell where its branches are.
func (p *Builder) BranchesUnknown(repository string) {
	p.note("Parley could not check whether anyone has pushed to your branches of " + repository +
		". Fetch before you build on them.")
}

// HistoryMissing says that a checkout is still without its history.
func (p *Builder) HistoryMissing(repository string) { p.note(TipOnly(repository)) }

// TipOnly is the text of HistoryMissing.
func TipOnly(repository string) string {
	return "The checkout of " + repository + " has only its newest commit so far. Its history, tags and other " +
		"branches are being fetched. If `git rev-parse --is-shallow-repository` still prints true when you need them, " +
		"as for log or blame, run `git fetch --unshallow`, which waits for them."
}

const readAgain = "Read files again before you rely on them. Any commit that it left behind is under refs/parley/was/."

var outcomes = map[git.Outcome]string{
	git.Moved:   "Your local branch has followed. " + readAgain,
	git.Carried: "Your local branch has followed, and your uncommitted edits are still there. " + readAgain,
	git.Unpushed: "Your local branch has not followed, since it has commits that you have not pushed. " +
		"Nothing is lost. Move only those commits onto what they left, as with git rebase --onto.",
	git.Uncommitted: "Your local branch has not followed, since uncommitted work or an unfinished merge or rebase " +
		"is in the way. Nothing is lost. Carry that work over to what they left.",
	git.Current:   "Your local branch has followed already.",
	git.Elsewhere: "No local branch was moved.",
	git.Failed:    "Your local branch could not be brought up to date. Fetch before you build on it.",
}
