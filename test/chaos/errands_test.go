package chaos

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"parley/test/slacktest"
)

// An errand is a turn that no person began: a child's task, the summary of children, or a look later.
// The stand-in names it to the model, and answers with "did-" and that name.

// orderFor is what a message asks beside its mark. A thread has at most one order of each kind. Their places differ, so
// that no one fault cuts them all.
func orderFor(m mark) string {
	switch {
	case m.thread%4 == 0 && m.n == 1+m.thread/4%5*2:
		return fmt.Sprint(" split-", m.thread)
	case m.thread%3 == 0 && m.n == 2+m.thread/3%4*2:
		return fmt.Sprint(" later-", m.thread)
	}
	return ""
}

// makeUpErrands begins further threads if faults have cut every errand of a kind, as they can on a busy machine.
func (w *world) makeUpErrands() {
	for range 3 {
		if v := w.judge(); len(v.problems) > 0 || v.summaries > 0 && v.wakes > 0 {
			return
		}
		i := len(w.sent)
		text := fmt.Sprintf("%s %v split-%d later-%[3]d", w.app.Mention(), mark{i, 0}, i)
		w.sent = append(w.sent, []slacktest.Message{w.slack.Say(slacktest.Ana, slacktest.General, text)})
		w.touch()
		w.settle()
	}
}

// openDatabase gives a way to the database that no fault cuts.
func (w *world) openDatabase(url string) {
	driver := "pgx"
	if url == "" {
		driver, url = "sqlite", "file:"+w.nodes[0].Dir+"/data/parley.db?_pragma=busy_timeout(1000)"
	}
	var err error
	w.db, err = sql.Open(driver, url)
	must(w.T, err)
	w.Cleanup(func() { w.db.Close() })
}

// hurry makes each reminder due, in place of a wait of two minutes. It reports whether there may be one.
func (w *world) hurry() bool {
	var waiting int
	if err := w.db.QueryRow(`SELECT COUNT(*) FROM reminders WHERE due_at > 0`).Scan(&waiting); err != nil {
		return true
	}
	if waiting > 0 {
		// A frozen node may hold the lock, and a later call then does it.
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		_, _ = w.db.ExecContext(ctx, `UPDATE reminders SET due_at = 1 WHERE due_at > 1`)
	}
	return waiting > 0
}

func (w *world) keepHurrying(ctx context.Context) {
	for ctx.Err() == nil {
		w.hurry()
		time.Sleep(500 * time.Millisecond)
	}
}

// wakeEarly saves the wait for the next minute, since a new leader among the nodes looks for reminders at once.
func (w *world) wakeEarly() {
	for _, n := range w.nodes {
		if w.hurry() {
			must(w.T, restart(n, 0))
		}
	}
}

// story is what Slack and the model saw of one thread.
type story struct {
	thread int
	// split is the message that asked for children. Its place is -1 if none did.
	split mark
	// answers has the words of all its answers, and notices its other text.
	answers []string
	notices string
	// calls are for its messages, and errands has every thread's other calls by name.
	calls   []call
	errands map[string][]call
	// spareCuts counts the notices of a cut turn that stand for no message's answer.
	spareCuts int
}

func (s *story) read(sent, posts []slacktest.Message) {
	asksToSplit := func(m slacktest.Message) bool { return strings.Contains(m.Text, "split-") }
	s.split = mark{s.thread, slices.IndexFunc(sent, asksToSplit)}
	for _, post := range posts {
		s.answers = append(s.answers, strings.Fields(post.Body())...)
		s.notices += post.Plain() + "\n"
	}
}

func (s *story) named(kind string) string { return fmt.Sprint(kind, "-", s.thread) }

func (s *story) said(word string) (times int) {
	for _, said := range s.answers {
		if said == word {
			times++
		}
	}
	return times
}

func (v *verdict) judgeErrands(s story) {
	v.wakes += v.judgeOnce("PLAN-10", &s, s.named("later"), s.named("wake"))
	v.summaries += v.judgeOnce("CHILD-3", &s, s.named("split"), s.named("summary"))
	if v.calm && s.split.n >= 0 && s.said("took-"+s.named("split")) == 0 {
		v.fail("CHILD-1: %v was refused its children: %q", s.split, s.answers)
	}
	if lists := strings.Count(s.notices, "Children: "); lists > 1 {
		v.fail("CHILD-2: thread %d has %d lists of children", s.thread, lists)
	}
	for _, c := range s.errands[s.named("summary")] {
		v.judgeResults(s, c.details)
	}
}

// judgeOnce wants one turn and one answer for an order that Parley took, or else a notice in the answer's place. An
// order whose own turn was cut may have been taken or not. It returns the number of answers.
func (v *verdict) judgeOnce(rule string, s *story, order, errand string) int {
	turns, answers := len(s.errands[errand]), s.said("did-"+errand)
	switch {
	case turns > 1 || answers > turns:
		v.fail("%s: %s had %d turns and %d answers", rule, errand, turns, answers)
	case answers == 1 || turns == 0 && s.said("took-"+order) == 0:
	case s.spareCuts == 0:
		v.fail("%s: %s had %d turns, and has neither an answer nor a notice", rule, errand, turns)
	default:
		s.spareCuts--
	}
	return answers
}

// judgeResults reads what a parent was given: for each child its letter, its state and its result.
func (v *verdict) judgeResults(s story, results []string) {
	const maxRuns = 4
	if len(results) != 2 {
		v.fail("CHILD-3: thread %d was given %q", s.thread, results)
		return
	}
	slices.Sort(results)
	for i, letter := range []string{"a", "b"} {
		task := s.named("task") + "-" + letter
		runs := s.errands[task]
		done := strings.HasPrefix(results[i], letter+" done ") && strings.Count(results[i], "did-task") == 1 &&
			strings.Contains(results[i], "did-"+task) && len(runs) > 0
		excused := strings.HasPrefix(results[i], letter+" failed ") &&
			(toldCut.MatchString(results[i]) || v.mayLose && strings.Contains(results[i], "could not be saved"))
		if !done && (v.calm || !excused) {
			v.fail("CHILD-3: for %s, which ran %d times, the parent was given %q", task, len(runs), results[i])
		}
		if len(runs) > maxRuns || v.calm && len(runs) > 1 {
			v.fail("CHILD-5: %s ran %d times", task, len(runs))
		}
		for j, run := range runs {
			if j > 0 && run.from.Before(runs[j-1].until) {
				v.fail("CHILD-5: %s ran twice at once", task)
			}
			hasFiles := slices.Contains(marksIn(run.ledger), s.split)
			if !onBase(run) || !hasFiles && !toldLoss.MatchString(s.notices) {
				v.fail("CHILD-1: %s began with the ledger %q", task, run.ledger)
			}
		}
	}
}
