package git

import (
	"testing"
)

func TestLIFE8APushThatUndoesAPersonsMoveAsksWhateverItsFlags(t *testing.T) {
	for name, says := range map[string]string{
		"fast-forward": "fix (Ana)", "rebase": "fix (Ana)", "amend": "drops what someone else pushed",
		"squash": "both (Ana)",
		"rewind": "brings back what someone removed", "empty": "one (echo)", "delete": "re-creates a ref",
	} {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			r.ana("parley/c1", moves[name].script)
			r.tracker.Mirrors.Dir = t.TempDir()
			theirs := r.host.Refs()
			r.agent("add three")
			r.want("git push -f", says, theirs)
			r.want("git fetch -qp; git push --force-with-lease", says, theirs)
			r.want("git push origin +HEAD:parley/c1", says, theirs)

			r.approve.Store(true)
			r.agent("git push -qf")
			r.same(r.host.Run("git log --format=%s parley/c1 | xargs"), "three two one first")
			r.approve.Store(false)
			r.agent("git commit -q --amend -m reworded; git push -qf")
		})
	}
}

func TestLIFE8ACopyOfWhatAPersonRemovedAsksToo(t *testing.T) {
	r := pushedTwo(t)
	r.ana("parley/c1", moves["rewind"].script)
	theirs := r.host.Refs()
	for _, copied := range []string{
		"git commit -q --amend -m reworded; git push",
		"echo more >> two; git commit -qa --amend --no-edit; git push",
		"git push origin HEAD:parley/c1-again",
	} {
		r.want("git branch -f start; trap 'git reset -q --hard start' EXIT; "+copied, "brings back", theirs)
	}
}

func TestLIFE8WhatIsPurgedFromTheDefaultBranchDoesNotComeBackUnasked(t *testing.T) {
	r := pushedTwo(t)
	r.ana("trunk", "add secret; add after; git push -q")
	r.agent("git fetch -q; git checkout -qb parley/c1-b origin/trunk --no-track; add mine")
	r.ana("trunk", "git reset -q --hard HEAD~2; add after; git push -qf")
	r.want("git push", "secret (Ana)", r.host.Refs())

	r.approve.Store(true)
	r.agent("git push -q")
	r.approve.Store(false)
	r.agent("git fetch -q; git rebase -q --onto origin/trunk HEAD~; git push -qf")
}

func TestLIFE8RewritingOnlyItsOwnCommitsIsFree(t *testing.T) {
	r := pushedTwo(t)
	r.ana("trunk", "add news; git push -q")
	r.agent(`git commit -q --amend --author='Ana <ana@example.com>' -m reworded; git push -qf
		git fetch -q; git rebase -q origin/trunk; git push -qf
		git rebase -q --onto origin/dev origin/trunk; git push -qf
		old=$(git rev-parse HEAD); git reset -q --hard HEAD~2; git push -qf; git reset -q --hard $old; git push -q`)
	r.ana("parley/c1", "add fix; git push -q")
	r.agent("git pull -q; add three; git push -q; git commit -q --amend -m again; git push -qf")
	r.same(r.host.Run("git log --format=%s parley/c1 | xargs"), "again fix reworded one first")
}

func TestLIFE8APersonsCommitStaysTheirs(t *testing.T) {
	r := pushedTwo(t)
	// Whose name a commit bears counts for nothing, and nor does a second branch that has it.
	r.ana("parley/c1", "export GIT_{AUTHOR,COMMITTER}_NAME=echo EMAIL=echo@parley.invalid; add fix; git push -q")
	r.agent("git pull -q; add three; git push -q origin HEAD HEAD:parley/c1-b")
	r.want("git push -f origin HEAD~2:parley/c1", "fix (echo)", r.host.Refs())
	r.want("git push origin :parley/c1", "fix (echo)", r.host.Refs())

	r.ana("trunk", "add news; git push -q")
	r.approve.Store(true)
	r.agent("git pull -q --rebase origin trunk; git push -qf")
	r.approve.Store(false)
	r.want("git push -f origin HEAD~2:parley/c1", "fix (echo)", r.host.Refs())
}

func TestLIFE8MovingOrDeletingAPersonsRefIsALoss(t *testing.T) {
	r := pushedTwo(t)
	r.want("git push -f origin HEAD:refs/tags/v1", "moves a ref that someone else set", r.host.Refs())
	r.want("git push origin :dev", "deletes a ref that someone else pushed to", r.host.Refs())
}
