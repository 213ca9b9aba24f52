package git

import "testing"

func TestLIFE8APersonsCommitStaysTheirsOnASecondBranch(t *testing.T) {
	for name, c := range map[string]struct{ theirBranch, take string }{
		"copied from the agent's branch": {"parley/c1", "git pull -q"},
		"merged from their own branch":   {"ana", "git pull -q origin ana"},
		"reworded":                       {"parley/c1", "git pull -q; git commit -q --amend -m fixed"},
	} {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			r.ana("parley/c1", "add fix; git push -q origin HEAD:"+c.theirBranch)
			r.agent(c.take + "; git push -q origin HEAD:parley/c1-b")
			r.host.Run("git update-ref -d refs/heads/" + c.theirBranch)
			r.want("git push -f origin HEAD~:parley/c1-b", "(Ana)", r.host.Refs())
		})
	}
}

func TestLIFE8TheAgentsCommitStaysItsOwnOnASecondBranch(t *testing.T) {
	r := pushedTwo(t)
	r.ana("parley/c1", "add fix; git push -q origin HEAD:parley/c1-ana")
	r.agent("git push -q origin HEAD:parley/c1-b; git push -qf origin HEAD~:parley/c1-b")
	r.agent("for n in 1 2 3; do git commit -q --amend -m reworded$n; git push -qf; done")
	r.same(r.host.Run("git log --format=%s parley/c1 | xargs"), "reworded3 one first")
}

func TestLIFE8APersonsCommitStaysTheirsThoughTheBaseHadItToo(t *testing.T) {
	for name, c := range map[string]struct{ push, branch string }{
		"on the agent's branch":     {"HEAD:parley/c1", "parley/c1"},
		"on a branch that they add": {"HEAD:parley/c1-b", "parley/c1-b"},
		"copied to a second branch": {"HEAD:parley/c1", "parley/c1-b"},
	} {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			r.ana("parley/c1", "add oops; add more; git push -q origin HEAD:trunk "+c.push)
			r.agent("git pull -q origin trunk; add three; git push -q origin HEAD:" + c.branch)
			r.ana("trunk", "git reset -q --hard HEAD~2; git push -qf")
			r.agent("git fetch -q; git rebase -q --onto origin/trunk HEAD~")
			r.want("git push -f origin HEAD:"+c.branch, "oops (Ana)", r.host.Refs())
		})
	}
}

func TestLIFE8TheAgentCreatesItsBranchAgainAfterAMerge(t *testing.T) {
	for name, merge := range map[string]string{
		"merge":  "git merge -q --no-ff -m merged origin/parley/c1",
		"squash": "git merge -q --squash origin/parley/c1; git commit -qm merged",
		"rebase": "add news; git cherry-pick ..origin/parley/c1; git commit -q --amend -m merged",
	} {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			r.ana("trunk", merge+"; git push -q origin trunk :parley/c1")
			r.same(r.nextTurn(), "parley/c1 moved")
			r.agent("add three; git push -q")
			r.same(r.host.Run("git log -2 --format=%s parley/c1 | xargs"), "three merged")
			r.same(r.nextTurn(), "")
		})
	}
}

func TestLIFE8CreatingAPersonsDeletedBranchAgainAsks(t *testing.T) {
	r := pushedTwo(t)
	r.agent("git push -q origin HEAD:fix")
	r.ana("trunk", "git merge -q origin/fix; git push -q origin trunk :fix")
	r.want("git push origin HEAD:fix", "re-creates a ref that someone deleted", r.host.Refs())
}

func TestLIFE8TheAgentsOwnPushIsNotFollowed(t *testing.T) {
	r := pushedTwo(t)
	r.agent("add three")
	r.ana("parley/c1", "add fix; git push -q")
	r.same(r.nextTurn(), "parley/c1 unpushed")
	r.agent("git pull -q --rebase; git push -q; git reset -q --hard HEAD~")
	r.same(r.nextTurn(), "")
	r.same(r.log(), "fix two one first")
}

func TestLIFE8AMoveThatTheAgentPushedOnTopOfIsFollowedAfterAnUndo(t *testing.T) {
	r := pushedTwo(t)
	r.same(r.nextTurn(), "")
	snapshot := t.TempDir()
	r.agent("cp -a . " + snapshot)
	r.ana("parley/c1", "add fix; git push -q")
	r.agent("git pull -q; add three; git push -q")
	r.dir = snapshot
	r.same(r.turnAfter(0), "parley/c1 moved")
	r.same(r.log(), "three fix two one first")
}
