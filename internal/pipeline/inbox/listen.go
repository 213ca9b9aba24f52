package inbox

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/surface"
)

// listener is one app's surface.Sink.
type listener struct {
	inbox *Inbox
	app   surface.App

	// period counts the times that listening began or ceased, so it is odd while the app listens.
	period atomic.Int64
	// changed is notified when the period changes.
	changed chan struct{}
	// caughtUp is the period whose gap has been filled.
	caughtUp atomic.Int64
	sweptAt  time.Time
	// unread is the last gap, if its catch-up was not told of every thread.
	unread atomic.Pointer[span]
	// read holds the newest reading of each thread.
	read sync.Map
}

// listens reports whether an app listens during a period.
func listens(period int64) bool { return period%2 == 1 }

// listen receives an app's messages until ctx ends, and catches up after each gap.
func (in *Inbox) listen(ctx context.Context, app surface.App) error {
	l := &listener{inbox: in, app: app, changed: make(chan struct{}, 1)}
	in.listeners.Store(app.ID, l)
	ctx, cancel := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer cancel()
	keeper.Go(func() { panics.Restart(ctx, l.inbox.Log, l.keepUp) })
	return app.Surface.Run(ctx, l)
}

func (l *listener) Identify(ctx context.Context, self surface.Identity) error {
	return l.inbox.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, isForge := l.app.Surface.(surface.Forge); isForge {
			if err := l.inbox.Pulls.CatchUp(ctx, tx, l.app.Agent); err != nil {
				return err
			}
		}
		return tx.IdentifyApp(ctx, store.IdentifyAppParams{
			ID: l.app.ID, Surface: l.app.On, Workspace: self.Workspace, Person: self.Self, Now: store.Now(),
		})
	})
}

func (l *listener) Receive(ctx context.Context, messages ...chat.Inbound) error {
	return l.inbox.receive(ctx, l.app, messages...)
}

// receiveMissed skips a message that causes a panic, so that those after it are still caught up.
func (l *listener) receiveMissed(ctx context.Context, m chat.Inbound) (err error) {
	panics.Log(l.inbox.Log, func() { err = l.Receive(ctx, m) })
	return err
}

func (l *listener) Happened(ctx context.Context, o chat.Occurrence) error {
	o.Title = l.inbox.Masker.MaskInput(chat.Clip(o.Title, 300))
	o.Post.About = l.inbox.CleanAbout(o.Post.About)
	return l.inbox.React(ctx, l.app, o)
}

func (l *listener) Changed(ctx context.Context, c forge.Change) error {
	return l.inbox.Pulls.Changed(ctx, l.app.Agent, c)
}

func (l *listener) Listening(on bool) {
	period := l.period.Load()
	if listens(period) == on || !l.period.CompareAndSwap(period, period+1) {
		return
	}
	if on {
		l.inbox.Log.Info("listening", "app", l.app.ID)
	}
	async.Notify(l.changed)
}
