package surfacetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

type rig struct {
	*testing.T
	World
	sink *Sink
	// root is a mention that has been received.
	root chat.Inbound
	// lag is how long a message may take to arrive.
	lag time.Duration
	// pause waits for what only a fake does with time, such as lifting a rate limit.
	pause func(time.Duration)
}

var parts = map[string]func(rig){
	"TURN-1 a mention and a reply share a thread":         threads,
	"TURN-3 every delivery has the same key":              keys,
	"TURN-3 what was not stored comes again":              retries,
	"TURN-3 a catch-up gives the same keys":               catchesUp,
	"ADDR-6 bots and the app itself are marked":           bots,
	"SHOW-4 a post whose response was lost is found":      finds,
	"SHOW-5 a rate limit is told from other faults":       throttles,
	"SHOW-6 SHOW-7 SHOW-10 what fits is taken, and quiet": draws,
}

// Run checks the contract under synctest.
func Run(t *testing.T, newWorld func(*testing.T) World) {
	allSkipped := true
	for name, check := range parts {
		t.Run(name, func(t *testing.T) {
			Bubble(t, func(t *testing.T) {
				r := rig{T: t, World: newWorld(t), lag: time.Second, pause: time.Sleep}
				r.sink = Listen(t, r.Surface())
				r.begin(check)
			})
			allSkipped = false // a skip ends the subtest before this line
		})
	}
	if allSkipped {
		t.Skip("every part of the contract was skipped")
	}
}

// RunReal checks the contract against the service itself, in real time. newWorld may call t.Parallel.
func RunReal(t *testing.T, newWorld func(*testing.T) Real) {
	for name, check := range parts {
		t.Run(name, func(t *testing.T) {
			world := newWorld(t)
			r := rig{T: t, World: world, lag: time.Minute, pause: func(time.Duration) {}}
			r.sink = ListenReal(t, r.Surface())
			r.sink.settle = world.Settle
			r.begin(check)
		})
	}
}

func (r rig) begin(check func(rig)) {
	r.Mention(false, "is 1 < 2 && 3 > 2?")
	r.root = r.sink.Take()[0]
	check(r)
}

func ability[T any](r rig) T {
	able, ok := r.Surface().(T)
	if !ok {
		r.Skip("the surface does not have this ability")
	}
	return able
}

func (r rig) remote() Remote {
	remote, ok := r.World.(Remote)
	if !ok {
		r.Skip("the surface has no remote service")
	}
	return remote
}

func threads(r rig) {
	m := r.root
	self := r.sink.self
	begins := m.Root || m.Main || r.Surface().Limits().NeedsMention
	personsPost := m.Kind == chat.Post && !m.Sender.Bot
	forTheApp := slices.Equal(m.Mentions, []chat.PersonID{self.Self}) && m.Thread.Workspace == self.Workspace
	asSent := strings.HasSuffix(m.Text, "is 1 < 2 && 3 > 2?") && time.Since(m.SentAt).Abs() <= r.lag
	if !begins || !personsPost || !forTheApp || !asSent {
		r.Errorf("got %+v", m)
	}
	r.Reply(m.Thread, "and then?")
	if reply := r.sink.Take()[0]; reply.Thread != m.Thread || reply.Root || reply.ID == m.ID {
		r.Errorf("got %+v", reply)
	}
	r.Mention(false, "something else")
	if other := r.sink.Take()[0]; other.Thread == m.Thread {
		r.Errorf("two roots share %+v", m.Thread)
	}
}

func keys(r rig) {
	r.Again()
	again := r.sink.Take()
	for _, m := range again {
		if (m.ID == r.root.ID) != (m.Kind == chat.Post) || m.Thread != r.root.Thread {
			r.Errorf("%+v came again as %+v", r.root, m)
		}
	}
	if len(again) == 0 {
		r.Error("nothing came again")
	}
}

func retries(r rig) {
	r.sink.refuseOne()
	r.Reply(r.root.Thread, "keep this")
	if r.Surface().Limits().SweepEvery > 0 {
		r.sink.settle()
		err := ability[surface.BacklogReader](r).CatchUp(r.Context(), r.root.SentAt, nil, func(m chat.Inbound) error {
			if m.ID == r.root.ID {
				return nil
			}
			return r.sink.Receive(r.Context(), m)
		})
		if err != nil {
			r.Error(err)
		}
	}
	r.pause(10 * time.Minute)
	if got := r.sink.Take(); len(got) != 1 || !strings.HasSuffix(got[0].Text, "keep this") {
		r.Errorf("got %+v", got)
	}
}

func catchesUp(r rig) {
	if r.Surface().Limits().SweepEvery > 0 {
		r.Skip("the sweep stands in for it")
	}
	time.Sleep(time.Second)
	since := time.Now()
	time.Sleep(time.Second)
	r.Reply(r.root.Thread, "a reply")
	r.Mention(false, "a root")
	live := map[chat.MessageID]chat.Inbound{}
	for _, m := range r.sink.Take() {
		live[m.ID] = m
	}
	known := []chat.Thread{r.root.Thread}
	err := ability[surface.BacklogReader](r).CatchUp(r.Context(), since, known, func(m chat.Inbound) error {
		was := live[m.ID]
		same := m.Thread == was.Thread && m.Text == was.Text && m.Root == was.Root && slices.Equal(m.Mentions, was.Mentions)
		if !m.Late || !same {
			r.Errorf("%+v was caught up as %+v", was, m)
		}
		delete(live, m.ID)
		return nil
	})
	if err != nil || len(live) > 0 {
		r.Errorf("got %v, and missed %+v", err, live)
	}
}

func (r rig) post(key, body string) (chat.MessageID, error) {
	return r.Surface().Post(r.Context(), r.root.Address, key, chat.View{Label: "[label]", Body: body})
}

func bots(r rig) {
	r.Mention(true, "ping")
	if _, err := r.post("key", "an answer"); err != nil {
		r.Fatal(err)
	}
	got := r.sink.Take()
	if len(got) == 0 || slices.ContainsFunc(got, func(m chat.Inbound) bool { return !m.Sender.Bot }) {
		r.Errorf("got %+v", got)
	}
}

func finds(r rig) {
	finder := ability[surface.Finder](r)
	since := time.Now()
	r.remote().LoseResponse()
	if _, err := r.post("key", "draft"); err == nil || surface.Classify(err).Fault != surface.Outage {
		r.Fatalf("got %v", err)
	}
	if id, err := finder.Find(r.Context(), r.root.Address, "another key", since); id != "" || err != nil {
		r.Errorf("another key found %q, %v", id, err)
	}
	id, err := finder.Find(r.Context(), r.root.Address, "key", since)
	if id == "" || err != nil {
		r.Fatalf("the post was not found: %v", err)
	}
	editor, ok := r.Surface().(surface.Editor)
	if !ok {
		return
	}
	err = editor.Edit(r.Context(), r.root.Address, id, chat.View{Label: "[label]", Body: "final"})
	if shown := r.Shown(r.root.Thread); err != nil || len(shown) != 1 || !strings.HasSuffix(shown[0], "final") {
		r.Errorf("got %q, %v", shown, err)
	}
}

func throttles(r rig) {
	r.remote().Throttle()
	_, err := r.post("key", "text")
	if e := surface.Classify(err); e.Fault != surface.Throttled || e.RetryAfter <= 0 || len(r.Shown(r.root.Thread)) > 0 {
		r.Errorf("got %+v", e)
	}
}

func draws(r rig) {
	const loud = "<!channel> @everyone <@U0ANA> ![x](https://example.com/x.png) "
	trim := chat.Clip(strings.Repeat(loud, 10), chat.MaxTrim/4)
	parts := markdown.Split(strings.Repeat(loud+"& more. ", 1000), r.Surface().Fits)
	for _, part := range parts {
		r.pause(time.Second)
		view := chat.View{Label: "[label]", Note: trim, Body: part, Remark: trim, Footer: trim}
		if _, err := r.Surface().Post(r.Context(), r.root.Address, time.Now().String(), view); err != nil {
			r.Fatal(err)
		}
	}
	shown := r.Shown(r.root.Thread)
	for i, view := range Views(r.Surface().Limits().Forms) {
		r.pause(time.Second)
		if _, err := r.Surface().Post(r.Context(), r.root.Address, fmt.Sprint(i), view); err != nil {
			r.Errorf("view %d: %v", i, err)
		}
	}
	unlabelled := slices.ContainsFunc(shown, func(s string) bool { return !strings.HasPrefix(s, "[label]") })
	if len(shown) != len(parts) || unlabelled {
		r.Errorf("%d parts showed as %.40q", len(parts), shown)
	}
}
