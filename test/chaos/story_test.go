package chaos

import (
	"strings"
	"testing"
)

// soundStory is thread 0 with two messages, two children and a look later.
func soundStory() story {
	const ledger = "parley/base mark-0-0 mark-0-1"
	return story{
		split:   mark{0, 1},
		answers: strings.Fields("mark-0-0 mark-0-1 took-split-0 took-later-0 did-summary-0 did-wake-0"),
		calls: []call{
			{marks: []mark{{0, 0}}, ledger: "parley/base"},
			{marks: []mark{{0, 1}}, ledger: "parley/base mark-0-0"},
		},
		errands: map[string][]call{
			"task-0-a":  {{ledger: ledger}},
			"task-0-b":  {{ledger: ledger}},
			"summary-0": {{details: []string{"a done did-task-0-a", "b done did-task-0-b"}}},
			"wake-0":    {{}},
		},
	}
}

func TestTheCheckerFailsEachSpoiltStory(t *testing.T) {
	twice := func(errand string) func(*story) {
		return func(s *story) { s.errands[errand] = append(s.errands[errand], s.errands[errand]...) }
	}
	never := func(errand string) func(*story) {
		return func(s *story) {
			delete(s.errands, errand)
			s.answers = strings.Fields(strings.Replace(strings.Join(s.answers, " "), "did-"+errand, "", 1))
		}
	}
	for name, test := range map[string]struct {
		spoil func(*story)
		rule  string
	}{
		"nothing":               {func(*story) {}, ""},
		"two wakes":             {twice("wake-0"), "PLAN-10"},
		"no wake":               {never("wake-0"), "PLAN-10"},
		"two summaries":         {twice("summary-0"), "CHILD-3"},
		"no summary":            {never("summary-0"), "CHILD-3"},
		"a summary said twice":  {func(s *story) { s.answers = append(s.answers, "did-summary-0") }, "CHILD-3"},
		"a wrong result":        {func(s *story) { s.errands["summary-0"][0].details[1] = "b done did-task-0-a" }, "CHILD-3"},
		"a child without files": {func(s *story) { s.errands["task-0-a"][0].ledger = "parley/base" }, "CHILD-1"},
		"a setup in the thread": {func(s *story) { s.calls[0].ledger = "parley/abc" }, "BASE-3"},
		"others' files":         {func(s *story) { s.calls[0].ledger += " mark-7-0" }, "BASE-2"},
		"an untold loss":        {func(s *story) { s.calls[1].ledger = "parley/base" }, "LIFE-2"},
	} {
		s, v := soundStory(), verdict{mayLose: true}
		test.spoil(&s)
		v.judgeErrands(s)
		v.judgeFiles(s)
		if rule, _, _ := strings.Cut(strings.Join(v.problems, "\n"), ":"); rule != test.rule {
			t.Errorf("%s: got %q, want a problem with %q", name, v.problems, test.rule)
		}
	}
}
