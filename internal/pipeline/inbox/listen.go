package inbox

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/surface"
)

const (
	// markEvery is how often an app that is listening records how far it has heard.
	markEvery = 30 * time.Second
	// overlap is how far before that mark a catch-up begins. It covers a socket that
	// was mute before anyone noticed, and a surface whose clock differs from ours.
	overlap = 5 * time.Minute
	// maxKnown is how many of an app's most recent threads a catch-up is told of.
	maxKnown = 200
	// backfillFor is how long a reply waits for what its thread missed.
	backfillFor = 10 * time.Second
)

// listener is one app's surface.Sink.
type listener struct {
	*Inbox
	app surface.App

	// spell counts the times that listening began or ceased, so it is odd while the app listens.
	spell   atomic.Int64
	changed chan struct{}
	// caughtUp is the spell whose gap has been filled.
	caughtUp atomic.Int64
	sweptAt  time.Time
	// unread is the last gap, if the catch-up was not told of every thread.
	unread atomic.Pointer[span]
	// read holds the newest reading of each thread.
	read sync.Map
}

// span begins with a gap, and lasts for as long as the surface may deliver again what was sent in it.
type span struct{ from, until time.Time }

// reading is how much of a thread has been stored, in one spell. The catch-up passes a thread on in order.
type reading struct {
	spell int64
	whole bool
	upTo  time.Time
}

func (l *listener) reading(t chat.Thread, spell int64) reading {
	found, _ := l.read.Load(t)
	if r, _ := found.(reading); r.spell == spell {
		return r
	}
	return reading{spell: spell}
}

// listen receives an app's messages until ctx ends, and catches up after each gap.
func (in *Inbox) listen(ctx context.Context, app surface.App) error {
	l := &listener{Inbox: in, app: app, changed: make(chan struct{}, 1)}
	in.listeners.Store(app.ID, l)
	ctx, cancel := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer cancel()
	keeper.Go(func() { panics.Restart(ctx, l.Log, l.keepUp) })
	return app.Surface.Run(ctx, l)
}

func (l *listener) Identify(ctx context.Context, self surface.Identity) error {
	return l.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.IdentifyApp(ctx, store.IdentifyAppParams{
			ID: l.app.ID, Surface: l.app.On, Workspace: self.Workspace, Person: self.Self, Now: store.Now(),
		})
	})
}

func (l *listener) Receive(ctx context.Context, messages ...chat.Inbound) error {
	return l.receive(ctx, l.app, messages...)
}

// receiveMissed skips a message that causes a panic, so that those after it are still caught up.
func (l *listener) receiveMissed(ctx context.Context, m chat.Inbound) (err error) {
	panics.Log(l.Log, func() { err = l.Receive(ctx, m) })
	return err
}

func (l *listener) Happened(ctx context.Context, o chat.Occurrence) error {
	o.Title, o.Post.About = l.Masker.MaskInput(chat.Clip(o.Title, 300)), l.Masker.MaskInput(chat.Clip(o.Post.About, maxAbout))
	return l.React(ctx, l.app, o)
}

func (l *listener) Listening(on bool) {
	spell := l.spell.Load()
	if (spell%2 == 1) == on || !l.spell.CompareAndSwap(spell, spell+1) {
		return
	}
	if on {
		l.Log.Info("listening", "app", l.app.ID)
	}
	async.Notify(l.changed)
}

// Gap is the kind of ring by which a node that takes an app's webhooks tells its holder that it has missed some.
const Gap = "gap"

// Missed has the app catch up, if this node holds it.
func (in *Inbox) Missed(app chat.AppID) {
	if l, ok := in.listeners.Load(app); ok && in.Member.Duty(cluster.App(app)) != nil {
		l.(*listener).spell.Add(2)
		async.Notify(l.(*listener).changed)
	}
}

// keepUp fills each gap, and moves the app's mark only while there is none.
func (l *listener) keepUp(ctx context.Context) {
	catcher, catches := l.app.Surface.(surface.BacklogReader)
	held, told := false, int64(1)
	for wait, failures := markEvery, 0; ; {
		duties, reassigned := l.Member.Duties()
		if was := held; duties[cluster.App(l.app.ID)] != nil {
			if held = true; !was && l.spell.Load() > 0 {
				async.Notify(l.changed)
			}
		}
		select {
		case <-l.changed:
			l.report(ctx, l.app.ID, map[int64]string{0: NotListening}[l.spell.Load()%2])
		case <-reassigned:
			continue
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
		if !catches || !held {
			if spell := l.spell.Load(); catches && spell > told && spell%2 == 1 {
				told = spell
				l.Store.NotifyNodes(Gap, string(l.app.ID))
			}
			continue
		}
		if err := panics.Catch(func() error { return l.advance(ctx, catcher) }); err == nil {
			wait, failures = markEvery, 0
		} else if ctx.Err() == nil {
			failures++
			wait = max(surface.Classify(err).Backoff(failures), time.Second)
			if panics.Is(err) {
				wait = reconnectAfter
			}
			l.Log.Warn("cannot catch up yet", "app", l.app.ID, "err", err)
		}
	}
}

func (l *listener) advance(ctx context.Context, catcher surface.BacklogReader) error {
	now, spell := store.Now(), l.spell.Load()
	if spell%2 == 0 {
		return nil
	}
	// A delivery over HTTP can fail on its way, with no gap that the app would see.
	every := l.app.Surface.Limits().SweepEvery
	if spell != l.caughtUp.Load() || every > 0 && time.Since(l.sweptAt) >= every {
		if err := l.catchUp(ctx, catcher, spell); err != nil {
			return err
		}
		l.caughtUp.Store(spell)
		l.sweptAt = now.Time
	}
	if unread := l.unread.Load(); unread == nil || time.Now().After(unread.until) {
		l.read.Clear()
	}
	return l.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.SetHeard(ctx, l.app.ID, now) })
}

// gap is when the messages that the app may have missed begin.
func (l *listener) gap(ctx context.Context) (time.Time, error) {
	app, err := l.Store.GetApp(ctx, l.app.ID)
	if err != nil {
		return time.Time{}, fmt.Errorf("read app: %w", err)
	}
	// Nothing from before the first start is wanted, and nothing so old that its duplicate key is gone.
	since := app.LastHeardAt.Add(-overlap)
	for _, floor := range []time.Time{app.InstalledAt.Time, time.Now().Add(overlap - keepFor)} {
		if floor.After(since) {
			since = floor
		}
	}
	return since, nil
}

// backfill stores what a reply's thread missed before it, if the catch-up has not been there yet.
// Otherwise an older message could be answered after the one that took it back.
func (in *Inbox) backfill(ctx context.Context, app surface.App, m chat.Inbound) error {
	found, _ := in.listeners.Load(app.ID)
	l, listening := found.(*listener)
	historian, ok := app.Surface.(surface.HistoryReader)
	if _, catches := app.Surface.(surface.BacklogReader); !ok || !catches || m.Root || app.Surface.Limits().SweepEvery > 0 {
		return nil
	} else if !listening {
		l = &listener{Inbox: in, app: app}
	}
	spell := l.spell.Load()
	since, err := l.lacks(ctx, m, spell)
	if since.IsZero() {
		return err
	}
	briefly, cancel := context.WithTimeout(ctx, backfillFor)
	defer cancel()
	// A thread that cannot be read is left to the catch-up.
	missed, unreadable := surface.Retry(briefly, func() ([]chat.Inbound, error) { return historian.History(briefly, m.Address, since) })
	for _, earlier := range missed {
		earlier.Direct, earlier.Late = m.Direct, true
		if err := l.receiveMissed(ctx, earlier); err != nil {
			return err
		}
	}
	if unreadable == nil {
		l.read.Store(m.Thread, reading{spell: spell, whole: true})
	}
	return nil
}

// lacks gives the time from which a message's thread may lack earlier ones, or the zero time.
func (l *listener) lacks(ctx context.Context, m chat.Inbound, spell int64) (time.Time, error) {
	switch read, unread := l.reading(m.Thread, spell), l.unread.Load(); {
	case read.whole, !m.SentAt.After(read.upTo):
	case spell == 0, l.caughtUp.Load() != spell:
		return l.gap(ctx)
	case unread != nil && time.Now().Before(unread.until):
		return unread.from, nil
	}
	return time.Time{}, nil
}

func (l *listener) catchUp(ctx context.Context, catcher surface.BacklogReader, spell int64) error {
	since, err := l.gap(ctx)
	if err != nil {
		return err
	}
	rows, err := l.Store.RecentThreads(ctx, l.app.ID, maxKnown)
	if err != nil {
		return fmt.Errorf("list threads: %w", err)
	}
	known := make([]chat.Thread, len(rows))
	for i, r := range rows {
		known[i] = chat.Thread{Surface: r.Surface, Workspace: r.Workspace, Channel: r.Channel, ID: r.Thread}
	}
	err = catcher.CatchUp(ctx, since, known, func(m chat.Inbound) error {
		if read := l.reading(m.Thread, spell); !read.whole {
			l.read.Store(m.Thread, reading{spell: spell, upTo: m.SentAt})
		}
		return l.receiveMissed(ctx, m)
	})
	if err == nil && len(known) == maxKnown {
		l.unread.Store(&span{since, time.Now().Add(2 * overlap)})
		for _, t := range known {
			l.read.Store(t, reading{spell: spell, whole: true})
		}
	}
	return err
}
