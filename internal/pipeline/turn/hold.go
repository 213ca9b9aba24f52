package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/output"
	"parley/internal/domain/policy"
	"parley/internal/lib/async"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
	"parley/internal/surface"
)

// hold keeps a turn's work from everyone but its speaker. A held turn is sealed once it uses a personal
// connection: it then never reaches the thread, and leaves nothing in the memory or the working tree.
type hold struct {
	held, sealed atomic.Bool

	mu sync.Mutex
	// dm is the speaker's, once it has been looked up.
	dm *chat.Inbound
	// files wait until it is known where the answer goes.
	files []string

	// hosts has the speaker's word on each host, which is asked for one at a time.
	asking sync.Mutex
	hosts  map[string]error
}

// shareFor is within the time that a delivery's messages are known.
const shareFor = 6 * 24 * time.Hour

func (t *turn) inDM() bool { return t.surface != nil && t.last().Direct }

func (t *turn) canReplyPrivately() bool {
	_, opens := t.surface.(surface.Locator)
	return t.asked.Speaker != chat.Platform.ID && (opens || t.row.Surface == chat.API || t.inDM())
}

// privately is where things go that are for the speaker alone. Through the API, that is the log itself.
func (t *turn) privately(ctx context.Context) (chat.Inbound, error) {
	t.hold.mu.Lock()
	defer t.hold.mu.Unlock()
	if t.hold.dm == nil {
		dm := t.last()
		if _, opens := t.surface.(surface.Locator); !opens && t.surface != nil {
			return dm, errors.New("this surface has no private reply")
		} else if opens {
			var err error
			ctx, cancel := context.WithTimeout(ctx, locateFor)
			defer cancel()
			if _, dm, err = t.Accounts.Locate(ctx, t.Store.Queries, []surface.App{t.Apps.Get()[t.row.App]}, surface.Target{Person: string(t.asked.Speaker)}); err != nil {
				return dm, err
			}
		}
		t.hold.dm = &dm
	}
	return *t.hold.dm, nil
}

// holdFromStart applies `hold: always`.
func (t *turn) holdFromStart(ctx context.Context, tx store.Owned) error {
	if !t.agent.HoldAlways || t.inDM() || t.asked.Speaker == chat.Platform.ID {
		return nil
	}
	t.hold.held.Store(true)
	return tx.Hold(ctx, t.id, t.speaker(), false)
}

// seal comes before each call to a personal connection. The error is for the agent.
func (t *turn) seal(ctx context.Context) error {
	if t.inDM() {
		return nil
	}
	_, err := t.privately(ctx)
	t.hold.mu.Lock()
	defer t.hold.mu.Unlock()
	if err == nil && !t.hold.sealed.Load() {
		err = t.workspace.DiscardChanges(ctx, func(ctx context.Context, tx store.Owned) error { return tx.Hold(ctx, t.id, t.speaker(), true) })
		if err == nil {
			t.hold.held.Store(true)
			t.hold.sealed.Store(true)
			t.worker.RestrictNetwork()
		}
	}
	return t.hide(errors.New("the call was not made, since its result could not be kept from the thread"), err)
}

// mayReach asks the speaker of a held turn, once for each host.
func (t *turn) mayReach(ctx context.Context, host string) error {
	if !t.hold.held.Load() {
		return nil
	}
	t.hold.asking.Lock()
	defer t.hold.asking.Unlock()
	if word, asked := t.hold.hosts[host]; asked {
		return word
	}
	ctx, cancel := async.Within(context.WithoutCancel(ctx), t.ctx)
	defer cancel()
	arguments, _ := json.Marshal(map[string]string{"host": host})
	outcome, err := t.approve(ctx, call{tool: "network", does: "Lets the sandbox talk to this host for the rest of the turn.", arguments: arguments},
		event.Consent, policy.Rule{Marks: map[string]event.Mark{"host": event.Host}})
	if err == nil && outcome.Outcome != event.Approved {
		err = errors.New("the speaker did not let this private turn reach it")
	}
	if t.hold.hosts == nil {
		t.hold.hosts = map[string]error{}
	}
	t.hold.hosts[host] = err
	return err
}

// endHold sends a held turn's answer and files where they belong, in the transaction that ends the turn.
func (t *turn) endHold(ctx context.Context, tx store.Owned, how ending) (err error) {
	to, sealed := t.last(), t.hold.sealed.Load()
	if sealed {
		to = *t.hold.dm
		err = t.Outbox.PrivateAnswer(ctx, tx.Tx, t.row.App, to, t.id)
	}
	for _, id := range t.hold.files {
		if err = errors.Join(err, t.Outbox.File(ctx, tx.Tx, t.row.App, to, id)); !sealed {
			err = errors.Join(err, tx.SetFileReader(ctx, id, ""))
		}
	}
	if err != nil || !sealed || how != endAnswered || t.surface == nil {
		return err
	}
	return t.Asks.Open(ctx, tx, t.id, ask.Request{Speaker: t.speaker(), Private: true, App: t.row.App, Where: to, Asked: event.Asked{
		ID: ask.NewID(), Sort: event.Share, Deadline: time.Now().Add(shareFor),
		Text: "It used your personal connection, so it is not in " + cmp.Or(t.row.Place, "the thread") + ", and the agent will not remember it.",
	}})
}

// share posts a sealed turn's answer in the thread, at its speaker's word.
func (c *conversation) share(ctx context.Context, in store.Input) error {
	turn, err := c.Store.GetTurn(ctx, in.Request().(store.ShareRequest).Turn)
	asked, askedErr := c.Store.TurnMessage(ctx, turn.ID)
	if err := errors.Join(err, askedErr); err != nil {
		return err
	}
	sum, err := c.Store.Summary(ctx, c.row.ID, turn.ID, turn.FirstSeq, turn.Reader)
	if err != nil {
		return err
	}
	shared := event.Shared{Turn: turn.ID, By: turn.Speaker.V, Text: output.Markdown(&sum)}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		_, err := tx.Append(ctx, "", shared)
		return errors.Join(err, tx.SetInput(ctx, in.ID, store.InputTaken, ""),
			c.Outbox.Message(ctx, tx.Tx, c.row.App, asked.V, shared.By.Shown()+" shared this answer:\n\n"+shared.Text))
	})
}
