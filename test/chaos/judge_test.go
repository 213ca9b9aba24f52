package chaos

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"parley/test/slacktest"
)

// mark names a message: its thread, and its place there.
type mark struct{ thread, n int }

func (m mark) String() string { return fmt.Sprintf("mark-%d-%d", m.thread, m.n) }

var marks = regexp.MustCompile(`mark-(\d+)-(\d+)`)

func marksIn(text string) (all []mark) {
	for _, found := range marks.FindAllStringSubmatch(text, -1) {
		thread, _ := strconv.Atoi(found[1])
		n, _ := strconv.Atoi(found[2])
		all = append(all, mark{thread, n})
	}
	return all
}

type verdict struct {
	// calm is the plan's. mayLose is set where a node can die with files that another has to do without.
	calm, mayLose bool
	problems      []string
	// answered and unanswered count messages, and cut counts the turns that told people of being cut.
	answered, unanswered, cut, ticks int
	// summaries and wakes count those errands' answers, and losses the times that a thread lost files.
	summaries, wakes, losses int
}

func (v *verdict) fail(format string, args ...any) {
	v.problems = append(v.problems, fmt.Sprintf(format, args...))
}

func (v verdict) expect(t *testing.T) {
	t.Helper()
	const summary = "%d messages were answered, and %d were in the %d turns that were cut and told so; %d ticks"
	t.Logf(summary, v.answered, v.unanswered, v.cut, v.ticks)
	t.Logf("%d summaries of children, %d wakes, %d losses of files", v.summaries, v.wakes, v.losses)
	for _, p := range v.problems[:min(len(v.problems), 10)] {
		t.Error(p)
	}
	if v.answered < 4*v.unanswered || v.summaries == 0 || v.wakes == 0 {
		t.Error("too few were answered for the run to show anything")
	}
}

var toldCut = regexp.MustCompile(`cut short|this turn failed|This turn failed`)

// judge reads the threads and the model's calls, and nothing of the servers'.
func (w *world) judge() (v verdict) {
	v.calm, v.mayLose = w.calm, !w.calm && len(w.nodes) > 1
	calls, errands := map[int][]call{}, map[string][]call{}
	w.mu.Lock()
	for _, c := range w.calls {
		if c.errand != "" {
			errands[c.errand] = append(errands[c.errand], c)
		}
		if len(c.marks) > 0 {
			calls[c.marks[0].thread] = append(calls[c.marks[0].thread], c)
		}
	}
	w.mu.Unlock()
	for i, sent := range w.sent {
		if len(sent) > 0 {
			v.judgeCalls(i, calls[i])
			posts := w.app.Posts(sent[0])
			s := story{thread: i, calls: calls[i], errands: errands}
			s.read(sent, posts)
			s.spareCuts = v.judgeThread(i, len(sent), posts, calls[i])
			v.judgeErrands(s)
			v.judgeFiles(s)
			if status := w.app.Status(sent[0]); status != "" {
				v.fail("SHOW-1: thread %d still shows %q", i, status)
			}
		}
	}
	return v
}

func (v *verdict) judgeCalls(thread int, calls []call) {
	slices.SortFunc(calls, func(a, b call) int { return a.from.Compare(b.from) })
	last := -1
	for i, c := range calls {
		if i > 0 && c.from.Before(calls[i-1].until) {
			v.fail("TURN-4: %v and %v ran at once", calls[i-1].marks, c.marks)
		}
		for _, m := range c.marks {
			if m.thread != thread || m.n <= last {
				v.fail("TURN-3: the model had %v after %v", m, mark{thread, last})
			}
			last = m.n
		}
	}
}

// judgeThread lets a message go unanswered only where a notice stands in its answer's place,
// one for each turn that the model saw. It returns the number of notices beyond those.
func (v *verdict) judgeThread(thread, sent int, posts []slacktest.Message, calls []call) (spare int) {
	next, notices := 0, 0
	skipTo := func(n int) {
		turns := 0
		for _, c := range calls {
			if first := c.marks[0].n; first >= next && first < n {
				turns++
			}
		}
		if n > next && notices < max(turns, 1) {
			first, last := mark{thread, next}, mark{thread, n - 1}
			v.fail("TURN-14: %v to %v have no answer, and %d notices for %d turns", first, last, notices, turns)
		}
		if n > next {
			notices -= max(turns, 1)
		}
		spare += max(notices, 0)
		v.unanswered += max(n-next, 0)
	}
	for _, post := range posts {
		for _, m := range marksIn(post.Body()) {
			if m.thread != thread || m.n < next {
				v.fail("TURN-3: %v was answered twice, out of order or in another thread", m)
				continue
			}
			skipTo(m.n)
			next = m.n + 1
			notices = 0
			v.answered++
		}
		if toldCut.MatchString(post.Plain()) {
			v.cut++
			if post.Body() == "" {
				notices++
			}
		} else if post.Body() == "An answer." {
			v.fail("a turn in thread %d had no message", thread)
		}
		if strings.Contains(post.Top(), "Working") {
			v.fail("SHOW-2: a clock is still up in thread %d", thread)
		}
	}
	skipTo(sent)
	return spare
}

// minutes counts the minutes that begin in a time, which is widened at both ends by slack.
func minutes(began, ended time.Time, slack time.Duration) int {
	return int(ended.Add(slack).Unix()/60 - began.Add(-slack).Unix()/60)
}

func (w *world) ticksSoFar() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ticks
}

func (w *world) judgeTheRest(v *verdict, began, ended time.Time) {
	v.ticks = w.ticksSoFar()
	if v.ticks < minutes(began, ended, -lease) || v.ticks > minutes(began, ended, 2*lease) {
		v.fail("LIFE-7: %d ticks fired in %d minutes", v.ticks, minutes(began, ended, 0))
	}
	v.problems = append(v.problems, w.slack.Violations()...)
	// Each sandbox's mounts name its folder, and git works in a mirror's.
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range all {
		mounts, _ := os.ReadFile(process + "/mountinfo")
		folder, _ := os.Readlink(process + "/cwd")
		if bytes.Contains(mounts, []byte(w.dir)) || strings.HasPrefix(folder, w.dir) {
			v.fail("LIFE-3: %s is an orphan", process)
		}
	}
}
