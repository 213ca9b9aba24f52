package git

import "testing"

func TestDIFF10TheTreeFollowsAPushThatHasItsUncommittedWork(t *testing.T) {
	const work = "echo edit >> one; rm two; echo new > new; echo scratch > scratch; "
	const commit = "git add one two new; git commit -qm taken; "
	const again = "echo more >> new; git commit -qam more; "
	for name, c := range map[string]struct {
		handedOut                   bool
		since, person, outcome, has string
	}{
		"as it was":            {false, "", work + commit, "moved", "one edit new scratch"},
		"then edited":          {false, "", work + commit + again, "moved", "one edit new more scratch"},
		"edited at once":       {true, "", work + "echo more >> new; " + commit, "moved", "one edit new more scratch"},
		"beside newer work":    {true, "echo newer >> scratch", work + commit, "moved", "one edit new scratch newer"},
		"never taken":          {false, "", work + "echo more >> new; " + commit, "uncommitted", "one edit new scratch"},
		"edited on both sides": {true, "echo newer >> new", work + commit, "uncommitted", "one edit new newer scratch"},
	} {
		t.Run(name, func(t *testing.T) {
			r := pushedTwo(t)
			tree := r.agent(work + "git add -A; git write-tree; git reset -q")
			if c.handedOut {
				r.tracker.HandedOut = []string{tree}
			}
			r.agent(c.since)
			r.ana("parley/c1", c.person+"git push -q")
			r.same(r.nextTurn(), "parley/c1 "+c.outcome)
			r.same(r.agent("cat one new scratch | xargs; test ! -e two"), c.has)
			if c.outcome == "moved" {
				r.same(r.agent("git status --porcelain"), "?? scratch")
				r.same(r.agent("git show $(git for-each-ref --format='%(refname)' refs/parley/was):new"), "new")
			}
		})
	}
}
