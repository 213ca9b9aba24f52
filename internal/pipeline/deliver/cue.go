package deliver

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

const (
	// cueGap is the shortest time between two changes of activity.
	cueGap = time.Second
	// clearFor bounds the tries to clear a cue.
	clearFor = 2 * time.Minute
	// handover is how long a cue that will not clear may hold up the thread's next answer.
	handover = 500 * time.Millisecond
)

// paused is the activity that takes a cue down for now.
const paused = "paused"

// cues holds an app's cues, by thread.
type cues struct {
	mu     sync.Mutex
	thread map[chat.Thread]*cue
}

// cue keeps one thread's cue at the wanted activity. It has its own goroutine, so it never delays words.
type cue struct {
	surface    surface.StatusIndicator
	in         chat.Inbound
	lasts, gap time.Duration
	plain      bool
	log        *slog.Logger

	mu     sync.Mutex
	wanted string
	// ended is closed, by end, when the cue is to be cleared.
	ended chan struct{}
	end   func()
	// changed is notified when wanted changes, and wiped when a post may have taken the cue down.
	changed chan struct{}
	wiped   chan struct{}
	// done is closed when the cue's goroutine has returned, which abandon hastens.
	done    chan struct{}
	abandon context.CancelFunc
}

// start returns a cue that the caller must close. On a surface without cues it does nothing.
func (cs *cues) start(ctx context.Context, s surface.Surface, in chat.Inbound, log *slog.Logger) *cue {
	limits := s.Limits()
	c := &cue{
		in:      in,
		lasts:   limits.CueLasts,
		gap:     max(limits.CueGap, cueGap),
		plain:   limits.PlainCue,
		log:     log,
		ended:   make(chan struct{}),
		changed: make(chan struct{}, 1),
		wiped:   make(chan struct{}, 1),
		done:    make(chan struct{}),
	}
	c.end = sync.OnceFunc(func() { close(c.ended) })
	indicator, ok := s.(surface.StatusIndicator)
	if !ok {
		close(c.done)
		return c
	}
	c.surface = indicator
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.thread == nil {
		cs.thread = map[chat.Thread]*cue{}
	}
	cs.thread[in.Thread] = c
	ctx, c.abandon = context.WithCancel(surface.For(ctx, surface.Cueing, in.Thread))
	go func() {
		defer close(c.done)
		defer c.abandon()
		panics.Log(log, func() { c.keep(ctx) })
		panics.Log(log, func() { c.clear(ctx) })
		cs.mu.Lock()
		defer cs.mu.Unlock()
		delete(cs.thread, in.Thread)
	}()
	return c
}

// posted sets a thread's cue again, since a post by the app may have taken it down.
func (cs *cues) posted(t chat.Thread) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.thread[t]; c != nil {
		async.Notify(c.wiped)
	}
}

// set changes the activity. An empty one ends the cue.
func (c *cue) set(activity string) {
	if activity == "" {
		c.end()
		return
	}
	if c.plain && activity != paused {
		activity = "is working"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.wanted != activity {
		c.wanted = activity
		async.Notify(c.changed)
	}
}

// settle ends the cue and waits a moment for that, so that it does not land after what is posted next.
func (c *cue) settle() {
	c.end()
	select {
	case <-c.done:
	case <-time.After(5 * time.Second):
	}
}

// close clears the cue and waits for that, unless another answer is due that will take it over.
func (c *cue) close(another func() bool) {
	c.end()
	for {
		select {
		case <-c.done:
			return
		case <-time.After(handover):
			if another() {
				c.abandon()
			}
		}
	}
}

// keep shows the wanted activity until the cue ends.
func (c *cue) keep(ctx context.Context) {
	// Changes are ignored until quietUntil. repeatAt is when the cue needs renewing or another try.
	var quietUntil, repeatAt time.Time
	changed := c.changed
	failures := 0
	for {
		select {
		case <-changed:
		case <-c.wiped:
		case <-until(repeatAt):
		case <-until(quietUntil):
			changed = c.changed
			quietUntil = time.Time{}
			continue
		case <-c.ended:
			return
		case <-ctx.Done():
			return
		}
		c.mu.Lock()
		activity := c.wanted
		c.mu.Unlock()
		if activity == "" {
			continue
		}
		if activity == paused {
			activity = ""
		}
		changed = nil
		quietUntil = time.Now().Add(c.gap)
		repeatAt = time.Time{}

		err := c.surface.SetStatus(ctx, c.in, activity)
		switch {
		case err == nil:
			failures = 0
			if c.lasts > 0 && activity != "" {
				repeatAt = time.Now().Add(c.lasts * 3 / 4)
			}
		case surface.Classify(err).Temporary():
			failures++
			repeatAt = time.Now().Add(max(surface.Classify(err).Backoff(failures), c.gap))
		default:
			c.log.Debug("the surface refused a cue", "err", err)
		}
	}
}

func (c *cue) clear(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, clearFor)
	defer cancel()
	err := surface.Repeat(ctx, (*surface.Error).Temporary, func() error { return c.surface.SetStatus(ctx, c.in, "") })
	if err != nil {
		c.log.Debug("a cue could not be cleared", "err", err)
	}
}
