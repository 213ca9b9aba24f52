package pulls

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
)

// story plays what happens to one pull request, and stores each decision as a look does.
type story struct {
	dealt    Dealt
	waiting  Waiting
	sight    sight
	comments int
}

func newStory() *story {
	pull := forge.PullRequest{Commit: "h", BaseCommit: "b", Mergeable: forge.Clean}
	return &story{sight: sight{pull: pull, now: time.Unix(1e9, 0)}}
}

// play applies one step, such as "push" or "failed:lint".
func (s *story) play(step string) {
	verb, argument, _ := strings.Cut(step, ":")
	switch verb {
	case "push":
		s.sight.pull.Commit += "'"
		s.sight.checks = nil
	case "base":
		s.sight.pull.BaseCommit += "'"
	case "conflicts", "clean", "unknown":
		s.sight.pull.Mergeable = map[string]forge.Mergeable{"conflicts": forge.Conflicts, "clean": forge.Clean}[verb]
	case "comment":
		s.comments++
		s.sight.comments = append(s.sight.comments, forge.Comment{ID: chat.MessageID(fmt.Sprint(s.comments))})
	case "person":
		s.sight.heard += "m"
	case "restore":
		s.sight.since = s.sight.now.Add(time.Millisecond)
		s.sight.now = s.sight.since
	case "wait":
		d, _ := time.ParseDuration(argument)
		s.sight.now = s.sight.now.Add(d)
	default:
		s.report(forge.Check{Name: argument, State: forge.CheckState(verb), UpdatedAt: s.sight.now})
	}
}

func (s *story) report(c forge.Check) {
	for i, old := range s.sight.checks {
		if old.Name == c.Name {
			s.sight.checks[i] = c
			return
		}
	}
	s.sight.checks = append(s.sight.checks, c)
}

func (s *story) look() decision {
	d := decide(s.dealt, s.waiting, s.sight)
	s.dealt, s.waiting = d.dealt, d.waiting
	if len(d.turn.comments)+len(d.unheeded) > 0 {
		s.sight.comments = nil
	}
	return d
}

// settle looks, and looks again if the news only has to stay the same.
func (s *story) settle() decision {
	d := s.look()
	if d.again == 0 || d.again > settleFor {
		return d
	}
	s.sight.now = s.sight.now.Add(d.again)
	return s.look()
}

func (n news) String() string {
	parts := checkNames(n.failed)
	if len(n.comments) > 0 {
		parts = append(parts, fmt.Sprint(len(n.comments), " said"))
	}
	if n.conflict {
		parts = append(parts, "conflict")
	}
	return strings.Join(parts, "+")
}

func (d decision) String() string {
	switch {
	case !d.tell.empty():
		return strings.TrimSpace(d.turn.String() + " over(" + d.tell.String() + ")")
	case d.turn.empty():
		return "-"
	}
	return d.turn.String()
}

// tale has steps, with a comma where there is a look, and what each look comes to.
type tale struct{ name, steps, want string }

func tell(t *testing.T, tales []tale) {
	for _, c := range tales {
		s := newStory()
		var got []string
		for steps := range strings.SplitSeq(c.steps, ",") {
			for step := range strings.FieldsSeq(steps) {
				s.play(step)
			}
			got = append(got, s.settle().String())
		}
		if all := strings.Join(got, ", "); all != c.want {
			t.Errorf("%s: got %q, want %q", c.name, all, c.want)
		}
	}
}

func TestPULL2ChecksThatFailTogetherMakeOneTurn(t *testing.T) {
	tell(t, []tale{
		{"two at once", "failed:b failed:a passed:c", "a+b"},
		{"one still runs", "failed:a pending:b, wait:4m, failed:b", "-, -, a+b"},
		{"the other passes", "failed:a pending:b, passed:b", "-, a"},
		{"the other never ends", "failed:a pending:b, wait:5m, wait:1h", "-, a, -"},
		{"the clock is set back", "failed:a pending:b, wait:-24h", "-, a"},
		{"it passes when run again", "failed:a pending:b, passed:a passed:b", "-, -"},
		{"a comment does not wait", "failed:a pending:b comment, failed:b", "1 said, a+b"},
		{"all kinds at once", "failed:a comment comment conflicts", "a+2 said+conflict"},
		{"nothing failed", "passed:a neutral:b pending:c", "-"},
	})
}

func TestPULL2NewsThatIsStillGrowingWaits(t *testing.T) {
	s := newStory()
	for _, step := range []string{"failed:a", "failed:b", "comment"} {
		s.play(step)
		if d := s.look(); !d.turn.empty() || d.again != settleFor {
			t.Fatalf("after %s: %v, and again in %v", step, d, d.again)
		}
		s.play("wait:1500ms")
	}
	if got := s.settle().String(); got != "a+b+1 said" {
		t.Errorf("got %q", got)
	}
}

func TestPULL4EachCauseHasALimitAndIsHandedOverOnce(t *testing.T) {
	const thrice = "failed:a, push failed:a, push failed:a, "
	tell(t, []tale{
		{"checks", thrice + "push failed:a", "a, a, over(a), -"},
		{"any check counts", "failed:a, failed:b, failed:c", "a, b, over(c)"},
		{"a pass resets nothing", "failed:a, push passed:a, failed:b, push passed:a, failed:b", "a, -, b, -, over(b)"},
		{"a person writes", thrice + "person, push failed:a", "a, a, over(a), -, a"},
		{"a person comments", thrice + "comment, push failed:a", "a, a, over(a), 1 said, a"},
		{"a conflict goes on", thrice + "conflicts", "a, a, over(a), conflict"},
		{
			"conflicts", strings.Repeat("push base conflicts, ", 5),
			"conflict, conflict, conflict, over(conflict), -, -",
		},
		{
			"comments", strings.Repeat("comment, ", 12) + "person comment",
			strings.Repeat("1 said, ", 10) + "over(1 said), -, 1 said",
		},
	})
}

func TestPULL5NewsOfAnOlderCommitOrThatHadItsTurnStartsNothing(t *testing.T) {
	tell(t, []tale{
		{"the head moves during the wait", "failed:a pending:b, push, wait:1h", "-, -, -"},
		{"the wait begins anew", "failed:a pending:b, wait:4m push failed:a pending:b, wait:4m", "-, -, -"},
		{"it fails again when run again", "failed:a, pending:a, failed:a", "a, -, -"},
		{"a person's message repeats nothing", "failed:a conflicts, person", "a+conflict, -"},
	})
}

func TestPULL6AConflictHasOneTurn(t *testing.T) {
	tell(t, []tale{
		{"the base moves on", "conflicts, base, base unknown, conflicts", "conflict, -, -, -"},
		{"a push does not resolve it", "conflicts, push", "conflict, -"},
		{"it comes back", "conflicts, push clean, base conflicts", "conflict, -, conflict"},
		{"it comes back unseen", "conflicts, push base", "conflict, conflict"},
		{"the forge does not know", "unknown, base", "-, -"},
	})
}

func TestPULL13AFailureFromBeforeARestoreStartsNothing(t *testing.T) {
	tell(t, []tale{{"restored", "failed:a restore, failed:b", "-, b"}})
}

func TestPULL4PULL11WhateverHappensTriesAreBoundedAndASecondLookAddsNothing(t *testing.T) {
	steps := []string{
		"push", "base", "conflicts", "clean", "unknown", "comment", "person", "wait:1s", "wait:6m", "wait:-1h",
		"failed:a", "failed:b", "pending:a", "pending:b", "passed:a", "passed:b",
	}
	rapid.Check(t, func(t *rapid.T) {
		s, tries := newStory(), 0
		for _, step := range rapid.SliceOfN(rapid.SampledFrom(steps), 20, 100).Draw(t, "steps") {
			s.play(step)
			d := s.look()
			if step == "person" || len(d.turn.comments) > 0 {
				tries = 0
			}
			if len(d.turn.failed) > 0 {
				tries++
			}
			if again := s.look(); tries > 2 || again.String() != "-" {
				t.Fatalf("after %s there were %d tries, and a second look gave %v", step, tries, again)
			}
		}
	})
}
