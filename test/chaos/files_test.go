package chaos

import (
	"regexp"
	"slices"
	"strings"
)

// setup begins the ledger with its branch, which tells a build from a thread that had to set up for itself. Each turn
// adds its marks to that file of the base's, and tells the model what it found there.
const setup = "git branch --show-current > ledger"

func onBase(c call) bool { return strings.HasPrefix(c.ledger+" ", "parley/base ") }

var toldLoss = regexp.MustCompile(`lacks the changes of the last`)

// judgeFiles wants each turn to find the marks of every answered turn before it, and none of another thread's.
func (v *verdict) judgeFiles(s story) {
	var kept []mark
	losses := 0
	for _, c := range s.calls {
		found := marksIn(c.ledger)
		if !onBase(c) {
			v.fail("BASE-3: %v ran on no base, with the ledger %q", c.marks, c.ledger)
		}
		if slices.ContainsFunc(found, func(m mark) bool { return m.thread != s.thread }) {
			v.fail("BASE-2: %v found another thread's files: %q", c.marks, c.ledger)
		}
		before := len(kept)
		kept = slices.DeleteFunc(kept, func(m mark) bool { return !slices.Contains(found, m) })
		if len(kept) < before {
			losses++
			if !v.mayLose || losses > len(toldLoss.FindAllString(s.notices, -1)) {
				v.fail("LIFE-2: %v lacks the files of %d earlier messages: %q", c.marks, before-len(kept), c.ledger)
			}
		}
		if s.said(c.marks[0].String()) > 0 {
			kept = append(kept, c.marks...)
		}
	}
	v.losses += losses
}
