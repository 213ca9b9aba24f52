package chaos

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/surface"
	"parley/test/scripted"
	"parley/test/servertest"
	"parley/test/slacktest"
)

const (
	lease = 3 * time.Second
	// quietFor is how long nothing must change before a run that is not complete is judged.
	// Slack tries again after a minute.
	quietFor = 75 * time.Second
	tickText = "A tick."
)

// plan describes a run.
type plan struct {
	nodes, threads, messages, perSecond int
	// faults come in turn, to a node that is chosen at random.
	faults []fault
	every  time.Duration
	// calm leaves out Slack's faults.
	calm  bool
	edits []edit
}

// edit changes a source file under internal, for one build.
type edit struct{ file, old, new string }

// programs is a folder for the builds that have no edits. Go does not link those again.
var programs string

func build(t *testing.T, pkg string, edits []edit) string {
	dir := programs
	if edits != nil {
		dir = t.TempDir()
	}
	replace := map[string]string{}
	for _, e := range edits {
		path, _ := filepath.Abs("../../internal/" + e.file)
		text, err := os.ReadFile(cmp.Or(replace[path], path))
		replace[path] = filepath.Join(dir, filepath.Base(path))
		must(t, err)
		if !bytes.Contains(text, []byte(e.old)) {
			t.Fatalf("%s has no %q", e.file, e.old)
		}
		must(t, os.WriteFile(replace[path], bytes.ReplaceAll(text, []byte(e.old), []byte(e.new)), 0o600))
	}
	must(t, os.WriteFile(dir+"/overlay", surface.JSON(struct{ Replace map[string]string }{replace}), 0o600))
	binary, err := servertest.Build(dir, pkg, "-overlay", dir+"/overlay")
	must(t, err)
	return binary
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a run under way.
type world struct {
	*testing.T
	plan
	dir   string
	slack *slacktest.Slack
	app   *slacktest.App
	nodes []*node
	db    *sql.DB
	// sent has each thread's messages.
	sent [][]slacktest.Message

	mu    sync.Mutex
	calls []call
	ticks int
	// changedAt is when a message last appeared or changed, or the model was last called.
	changedAt time.Time
}

// call is a request that the model had.
type call struct {
	marks []mark
	// errand is empty in a turn for messages. ledger is the file as the turn found it.
	errand, ledger string
	details        []string
	from, until    time.Time
}

// slackFaults each hit one call to Slack in 250.
var slackFaults = []slacktest.Fault{{Status: 429}, {Status: 503}, {Status: 500}, {Lost: true}, {Lost: true}}

func (p plan) run(t *testing.T) verdict {
	w := &world{T: t, plan: p, dir: t.TempDir(), slack: slacktest.New(), sent: make([][]slacktest.Message, p.threads)}
	defer w.slack.Close()
	w.slack.Unlimited()
	w.app = w.slack.Install("echo")
	w.slack.Watch(w.watch)
	model := scripted.New(w.answer)
	defer model.Close()
	w.startNodes(model)
	began := time.Now()

	if !p.calm {
		dice := rand.New(rand.NewPCG(*seed, 1))
		w.slack.Inject(func(slacktest.Call) slacktest.Fault {
			if i := dice.IntN(250); i < len(slackFaults) {
				return slackFaults[i]
			}
			return slacktest.Fault{}
		})
	}
	ctx, stop := context.WithCancel(t.Context())
	var faults sync.WaitGroup
	faults.Go(func() { w.disturb(ctx) })
	faults.Go(func() { w.keepHurrying(ctx) })
	w.send()
	stop()
	faults.Wait()
	w.slack.Inject(nil)

	w.settle()
	w.makeUpErrands()
	ended := w.waitForTicks(began)
	v := w.judge()
	for _, n := range w.nodes {
		if err := n.Stop(); err != nil {
			v.fail("a node ended with %v", err)
		}
	}
	w.judgeTheRest(&v, began, ended)
	return v
}

// settle waits until the run is complete, or has been quiet for so long that it never will be.
func (w *world) settle() {
	deadline := time.Now().Add(10 * time.Minute)
	hurried := false
	for time.Now().Before(deadline) {
		w.mu.Lock()
		quiet := time.Since(w.changedAt)
		w.mu.Unlock()
		waiting := w.hurry()
		if waiting && quiet > time.Second && !hurried {
			hurried = true
			w.wakeEarly()
		}
		if quiet > quietFor {
			return
		}
		// A build that lacks a guard is expected to have problems.
		if quiet > lease && (w.edits != nil || !waiting && len(w.judge().problems) == 0) {
			return
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// waitForTicks returns a time by which every tick had come, or at which it gave up. A tick is late if its node, or
// River's leader, was killed.
func (w *world) waitForTicks(began time.Time) time.Time {
	deadline := time.Now().Add(2 * time.Minute)
	for {
		now := time.Now()
		if w.ticksSoFar() >= minutes(began, now, -lease) || now.After(deadline) {
			return now
		}
		time.Sleep(500 * time.Millisecond)
	}
}

func (w *world) touch() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changedAt = time.Now()
}

func (w *world) watch(m slacktest.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.ThreadTS == "" && len(m.Earlier) == 0 && m.Plain() == tickText {
		w.ticks++
	} else if m.Body() != "An answer." {
		w.changedAt = time.Now()
	}
}

func (w *world) answer(c *scripted.Call) {
	lines := strings.Split(gjson.Get(c.Body, "messages.0.content").Str, "\n")
	made := call{marks: marksIn(lines[0]), errand: lines[1], ledger: lines[2], details: lines[3:], from: time.Now()}
	// An errand lasts long enough for faults to hit some.
	lasts := 500 * time.Millisecond
	if len(made.marks) > 0 {
		lasts = time.Duration(20+made.marks[0].n*37%200) * time.Millisecond
	}
	time.Sleep(lasts)
	made.until = time.Now()
	w.mu.Lock()
	w.calls = append(w.calls, made)
	w.changedAt = made.until
	w.mu.Unlock()
	c.Say("ok")
}

// send spreads the messages over the threads, and delivers each up to three times.
func (w *world) send() {
	dice := rand.New(rand.NewPCG(*seed, 2))
	pace := time.NewTicker(time.Second / time.Duration(w.perSecond))
	defer pace.Stop()
	var again sync.WaitGroup
	defer again.Wait()
	for range w.messages {
		<-pace.C
		i := dice.IntN(w.threads)
		var m slacktest.Message
		next := mark{i, len(w.sent[i])}
		text := next.String() + orderFor(next)
		if len(w.sent[i]) == 0 {
			m = w.slack.Say(slacktest.Ana, slacktest.General, w.app.Mention()+" "+text)
		} else {
			m = w.slack.Reply(slacktest.Ana, w.sent[i][0], text)
		}
		w.sent[i] = append(w.sent[i], m)
		for range dice.IntN(3) {
			wait := time.Duration(dice.Int64N(int64(2 * time.Second)))
			again.Go(func() {
				time.Sleep(wait)
				w.slack.Redeliver(m)
			})
		}
	}
}
