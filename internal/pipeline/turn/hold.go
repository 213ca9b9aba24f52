package turn

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/lib/async"
	"parley/internal/store"
)

// hold has the speaker's word on each host, which is asked for one at a time.
type hold struct {
	asking sync.Mutex
	hosts  map[string]error
}

// mayReach asks the speaker of a held turn, once for each host.
func (t *turn) mayReach(ctx context.Context, host string) error {
	if !t.audience.Held() {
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

// share posts a private turn's answer in the thread, at its speaker's word.
func (c *conversation) share(ctx context.Context, in store.Input) error {
	answer, err := c.Outlets.ReadAnswer(ctx, in.Request().(store.ShareRequest).Turn)
	if err != nil {
		return err
	}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := c.Outlets.Share(ctx, tx, c.row.App, answer); err != nil {
			return err
		}
		return tx.SetInput(ctx, in.ID, store.InputTaken, "")
	})
}
