package inbox

import (
	"context"
	"fmt"
	"slices"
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

// span begins with a gap, and lasts for as long as the surface may deliver again what was sent in it.
type span struct{ from, until time.Time }

// reading is how much of a thread has been stored, in one period. The catch-up passes a thread on in order.
type reading struct {
	period int64
	whole  bool
	upTo   time.Time
}

func (l *listener) reading(t chat.Thread, period int64) reading {
	found, _ := l.read.Load(t)
	if r, _ := found.(reading); r.period == period {
		return r
	}
	return reading{period: period}
}

// GapNotification is the kind of notification by which a node that takes an app's webhooks says that it has missed
// some. The node that the app is assigned to then catches up.
const GapNotification = "gap"

// Missed has the app catch up, if it is assigned to this node.
func (in *Inbox) Missed(app chat.AppID) {
	found, ok := in.listeners.Load(app)
	if !ok || in.Member.Assignment(cluster.App(app)) == nil {
		return
	}
	l := found.(*listener)
	// Two steps are a gap: listening has ceased and begun again.
	l.period.Add(2)
	async.Notify(l.changed)
}

// keepUp fills each gap, and moves the app's mark only while there is none.
func (l *listener) keepUp(ctx context.Context) {
	backlog, hasBacklog := l.app.Surface.(surface.BacklogReader)
	assigned := false
	// told is the last period whose gap the assigned node was told of. The first period follows no gap of this node's.
	told := int64(1)
	wait := markEvery
	failures := 0
	for {
		duties, reassigned := l.inbox.Member.Assignments()
		if !assigned && duties[cluster.App(l.app.ID)] != nil {
			assigned = true
			if l.period.Load() > 0 {
				async.Notify(l.changed)
			}
		}
		select {
		case <-l.changed:
			l.reportHealth(ctx)
		case <-reassigned:
			continue
		case <-time.After(wait):
			// An app that has never connected has had no change, and its row may be an earlier server's.
			if l.period.Load() == 0 {
				l.reportHealth(ctx)
			}
		case <-ctx.Done():
			return
		}
		if !hasBacklog {
			continue
		}
		if !assigned {
			if period := l.period.Load(); period > told && listens(period) {
				told = period
				l.inbox.Store.NotifyNodes(GapNotification, string(l.app.ID))
			}
			continue
		}
		err := panics.Catch(func() error { return l.advance(ctx, backlog) })
		if err == nil {
			wait = markEvery
			failures = 0
		} else if ctx.Err() == nil {
			failures++
			wait = max(surface.Classify(err).Backoff(failures), time.Second)
			if panics.Is(err) {
				wait = reconnectAfter
			}
			l.inbox.Log.Warn("cannot catch up yet", "app", l.app.ID, "err", err)
		}
	}
}

func (l *listener) reportHealth(ctx context.Context) {
	problem := NotListening
	if listens(l.period.Load()) {
		problem = ""
	}
	l.inbox.report(ctx, l.app.ID, problem)
}

// advance catches up if there has been a gap, and then moves the mark.
func (l *listener) advance(ctx context.Context, backlog surface.BacklogReader) error {
	now := store.Now()
	period := l.period.Load()
	if !listens(period) {
		return nil
	}
	// A delivery over HTTP can fail on its way, with no gap that the app would see.
	every := l.app.Surface.Limits().SweepEvery
	if period != l.caughtUp.Load() || every > 0 && time.Since(l.sweptAt) >= every {
		if err := l.catchUp(ctx, backlog, period); err != nil {
			return err
		}
		l.caughtUp.Store(period)
		l.sweptAt = now.Time
	}
	if unread := l.unread.Load(); unread == nil || time.Now().After(unread.until) {
		l.read.Clear()
	}
	return l.inbox.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return tx.SetHeard(ctx, l.app.ID, now)
	})
}

// gap is when the messages that the app may have missed begin.
func (l *listener) gap(ctx context.Context) (time.Time, error) {
	app, err := l.inbox.Store.GetApp(ctx, l.app.ID)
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
	reader, hasHistory := app.Surface.(surface.HistoryReader)
	_, hasBacklog := app.Surface.(surface.BacklogReader)
	if !hasHistory || !hasBacklog || m.Root || app.Surface.Limits().SweepEvery > 0 {
		return nil
	}
	found, _ := in.listeners.Load(app.ID)
	l, listening := found.(*listener)
	if !listening {
		l = &listener{inbox: in, app: app}
	}
	period := l.period.Load()
	since, err := l.lacks(ctx, m, period)
	if err != nil || since.IsZero() {
		return err
	}
	briefly, cancel := context.WithTimeout(ctx, backfillFor)
	defer cancel()
	// A thread that cannot be read is left to the catch-up.
	missed, unreadable := surface.Retry(briefly, func() ([]chat.Inbound, error) {
		return reader.History(briefly, m.Address, since)
	})
	for _, earlier := range missed {
		earlier.Direct = m.Direct
		earlier.Late = true
		if err := l.receiveMissed(ctx, earlier); err != nil {
			return err
		}
	}
	if unreadable == nil {
		l.read.Store(m.Thread, reading{period: period, whole: true})
	}
	return nil
}

// lacks gives the time from which a message's thread may lack earlier ones, or the zero time.
func (l *listener) lacks(ctx context.Context, m chat.Inbound, period int64) (time.Time, error) {
	read := l.reading(m.Thread, period)
	unread := l.unread.Load()
	switch {
	case read.whole, !m.SentAt.After(read.upTo):
		return time.Time{}, nil
	case period == 0, l.caughtUp.Load() != period:
		return l.gap(ctx)
	case unread != nil && time.Now().Before(unread.until):
		return unread.from, nil
	}
	return time.Time{}, nil
}

func (l *listener) catchUp(ctx context.Context, backlog surface.BacklogReader, period int64) error {
	since, err := l.gap(ctx)
	if err != nil {
		return err
	}
	rows, err := l.inbox.Store.RecentThreads(ctx, l.app.ID, maxKnown)
	if err != nil {
		return fmt.Errorf("list threads: %w", err)
	}
	known := make([]chat.Thread, len(rows))
	for i, r := range rows {
		known[i] = chat.Thread{Surface: r.Surface, Workspace: r.Workspace, Channel: r.Channel, ID: r.Thread}
	}
	if err := l.recall(ctx); err != nil {
		return err
	}
	err = backlog.CatchUp(ctx, since, known, func(m chat.Inbound) error {
		if read := l.reading(m.Thread, period); !read.whole {
			l.read.Store(m.Thread, reading{period: period, upTo: m.SentAt})
		}
		return l.receiveMissed(ctx, m)
	})
	if err == nil && len(known) == maxKnown {
		l.unread.Store(&span{from: since, until: time.Now().Add(2 * overlap)})
		for _, t := range known {
			l.read.Store(t, reading{period: period, whole: true})
		}
	}
	return err
}

// recall gives the known threads' addresses to a surface that needs them, the newest last.
func (l *listener) recall(ctx context.Context) error {
	recaller, ok := l.app.Surface.(surface.Recaller)
	if !ok {
		return nil
	}
	messages, err := l.inbox.Store.NewestMessages(ctx, l.app.ID, maxKnown)
	if err != nil {
		return fmt.Errorf("list the threads' addresses: %w", err)
	}
	for _, m := range slices.Backward(messages) {
		recaller.Recall(m.V.Address)
	}
	return nil
}
