package inbox

import (
	"context"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

// reconnectAfter is the pause for an app whose fault the owner must fix.
const reconnectAfter = time.Minute

// restartAfter is the pause for an app that has panicked.
const restartAfter = 5 * time.Second

// Listen receives every app's messages until ctx ends, as apps come and go.
func (in *Inbox) Listen(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	listening := map[surface.Surface]context.CancelFunc{}
	for ctx.Err() == nil {
		apps, changed := in.Apps.Watch()
		duties, reassigned := in.Member.Assignments()
		before := listening
		listening = map[surface.Surface]context.CancelFunc{}
		for _, app := range apps {
			if duties[cluster.App(app.ID)] == nil && !takesWebhooks(app) {
				continue
			}
			stop := before[app.Surface]
			if stop == nil {
				appCtx, cancel := context.WithCancel(ctx)
				running.Go(func() { in.keepListening(appCtx, app) })
				stop = cancel
			}
			listening[app.Surface] = stop
			delete(before, app.Surface)
		}
		for _, stop := range before {
			stop()
		}
		select {
		case <-changed:
		case <-reassigned:
		case <-ctx.Done():
		}
	}
}

// takesWebhooks reports whether an app receives over HTTP. Any node may be sent a webhook, so every node listens.
func takesWebhooks(app surface.App) bool {
	hook, ok := app.Surface.(surface.Webhook)
	return ok && hook.Handler() != nil
}

// NotListening is the problem of an app that is between connections.
const NotListening = "not connected"

// report records an app's health. An empty problem means that it listens.
func (in *Inbox) report(ctx context.Context, app chat.AppID, problem string) {
	if in.Member.Assignment(cluster.App(app)) == nil {
		return
	}
	err := in.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetHealth(ctx, app, store.Text(problem), store.Now())
	})
	if err != nil {
		in.Log.Warn("cannot record an app's health", "app", app, "err", err)
	}
}

func (in *Inbox) keepListening(ctx context.Context, app surface.App) {
	for ctx.Err() == nil {
		wait := reconnectAfter
		err := panics.Catch(func() error { return in.listen(ctx, app) })
		switch {
		case err == nil:
		case panics.Is(err):
			in.Log.Error("an app stopped receiving, and will be started again", "app", app.ID, "err", err)
			in.report(ctx, app.ID, NotListening)
			wait = restartAfter
		case surface.Classify(err).Temporary():
			// The database may be out of reach, for example.
			in.report(ctx, app.ID, NotListening)
			wait = time.Second
		case ctx.Err() == nil:
			in.Log.Error("an app cannot receive, and will be tried again in a minute", "app", app.ID, "err", err)
			in.report(ctx, app.ID, in.Masker.Mask(err.Error()))
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}
