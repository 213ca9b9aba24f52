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
