package deliver

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

const (
	// statusGap is the shortest time between two changes of activity.
	statusGap = time.Second
	// clearFor bounds the tries to clear a status line.
	clearFor = 2 * time.Minute
	// handover is how long a status line that will not clear may hold up the thread's next answer.
	handover = 500 * time.Millisecond
)

// paused is the activity that takes a status line down for now.
const paused = "paused"

// statusLines holds an app's status lines, by thread.
type statusLines struct {
	mu     sync.Mutex
	thread map[chat.Thread]*statusLine
}

// statusLine keeps one thread's status line at the wanted activity. It has its own goroutine, so it never delays words.
type statusLine struct {
	surface    surface.StatusIndicator
	in         chat.Inbound
	lasts, gap time.Duration
	plain      bool
	log        *slog.Logger
	// detailed is nil unless the status line stands in for the note. It has been given what is shown.
	detailed   surface.ProgressIndicator
	shownTodos []chat.Todo
	shownStep  int

	mu       sync.Mutex
	wanted   string
	progress chat.Progress
	step     chat.Step
	// ended is closed, by end, when the status line is to be cleared.
	ended chan struct{}
	end   func()
	// changed is notified when wanted changes, and wiped when a post may have taken the status line down.
	changed chan struct{}
	wiped   chan struct{}
	// done is closed when the status line's goroutine has returned, which abandon hastens.
	done    chan struct{}
	abandon context.CancelFunc
}

// start returns a status line that the caller must close. On a surface without status lines it does nothing.
func (all *statusLines) start(ctx context.Context, s surface.Surface, in chat.Inbound, log *slog.Logger) *statusLine {
	limits := s.Limits()
	l := &statusLine{
		in:      in,
		lasts:   limits.StatusLasts,
		gap:     max(limits.StatusGap, statusGap),
		plain:   limits.PlainStatus,
		log:     log,
		ended:   make(chan struct{}),
		changed: make(chan struct{}, 1),
		wiped:   make(chan struct{}, 1),
		done:    make(chan struct{}),
	}
	l.end = sync.OnceFunc(func() { close(l.ended) })
	indicator, ok := s.(surface.StatusIndicator)
	if !ok {
		close(l.done)
		return l
	}
	l.surface = indicator
	l.detailed, _ = s.(surface.ProgressIndicator)
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.thread == nil {
		all.thread = map[chat.Thread]*statusLine{}
	}
	all.thread[in.Thread] = l
	ctx, l.abandon = context.WithCancel(surface.For(ctx, surface.ShowingStatus, in.Thread))
	go func() {
		defer close(l.done)
		defer l.abandon()
		panics.Log(log, func() { l.keep(ctx) })
		panics.Log(log, func() { l.clear(ctx) })
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.thread, in.Thread)
	}()
	return l
}

// posted sets a thread's status line again, since a post by the app may have taken it down.
func (all *statusLines) posted(t chat.Thread) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if l := all.thread[t]; l != nil {
		async.Notify(l.wiped)
	}
}

// set changes the activity. An empty one ends the status line.
func (l *statusLine) set(activity string) {
	if activity == "" {
		l.end()
		return
	}
	if l.plain && activity != paused {
		activity = "is working"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wanted != activity {
		l.wanted = activity
		async.Notify(l.changed)
	}
}

// setProgress changes the remark, the to-do list and the newest step, where the status line has them.
func (l *statusLine) setProgress(p chat.Progress, step chat.Step) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.detailed != nil && (!l.progress.Same(p) || l.step != step) {
		l.progress, l.step = p, step
		async.Notify(l.changed)
	}
}

// settle ends the status line and waits a moment for that, so that it does not land after what is posted next.
func (l *statusLine) settle() {
	l.end()
	select {
	case <-l.done:
	case <-time.After(5 * time.Second):
	}
}

// close clears the status line and waits for that, unless another answer is due that will take it over.
func (l *statusLine) close(another func() bool) {
	l.end()
	for {
		select {
		case <-l.done:
			return
		case <-time.After(handover):
			if another() {
				l.abandon()
			}
		}
	}
}

// keep shows the wanted activity until the status line ends.
func (l *statusLine) keep(ctx context.Context) {
	// Changes are ignored until quietUntil. repeatAt is when the status line needs renewing or another try.
	var quietUntil, repeatAt time.Time
	changed := l.changed
	failures := 0
	for {
		select {
		case <-changed:
		case <-l.wiped:
		case <-until(repeatAt):
		case <-until(quietUntil):
			changed = l.changed
			quietUntil = time.Time{}
			continue
		case <-l.ended:
			return
		case <-ctx.Done():
			return
		}
		l.mu.Lock()
		activity := l.wanted
		l.mu.Unlock()
		if activity == "" {
			continue
		}
		if activity == paused {
			activity = ""
		}
		changed = nil
		quietUntil = time.Now().Add(l.gap)
		repeatAt = time.Time{}

		err := l.show(ctx, activity)
		switch {
		case err == nil:
			failures = 0
			if l.lasts > 0 && activity != "" {
				repeatAt = time.Now().Add(l.lasts * 3 / 4)
			}
		case surface.Classify(err).Temporary():
			failures++
			repeatAt = time.Now().Add(max(surface.Classify(err).Backoff(failures), l.gap))
		default:
			l.log.Debug("the surface refused a status line", "err", err)
		}
	}
}

// show brings the surface up to date. An empty activity takes the status line down, and leaves the to-do list.
func (l *statusLine) show(ctx context.Context, activity string) error {
	l.mu.Lock()
	p, step := l.progress, l.step
	l.mu.Unlock()
	// Of the calls since the last change only the newest is shown, which bounds what a busy turn spends.
	isNew := step.Number > l.shownStep && activity != ""
	if isNew {
		l.shownStep = step.Number
		if err := l.detailed.AddStep(ctx, l.in, step); err != nil {
			return err
		}
	}
	var err error
	if p.Remark != "" && activity != "" {
		err = l.detailed.SetRemark(ctx, l.in, p.Remark, activity)
	} else if !isNew {
		err = l.surface.SetStatus(ctx, l.in, activity)
	}
	if err != nil || slices.Equal(p.Todos, l.shownTodos) {
		return err
	}
	if err := l.detailed.SetTodos(ctx, l.in, p.Todos); err != nil {
		if surface.Classify(err).Temporary() {
			return err
		}
		// The status line is up all the same, and must be kept up.
		l.log.Debug("the surface refused a to-do list", "err", err)
	}
	l.shownTodos = p.Todos
	return nil
}

func (l *statusLine) clear(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, clearFor)
	defer cancel()
	err := surface.Repeat(ctx, (*surface.Error).Temporary, func() error { return l.show(ctx, "") })
	if err != nil {
		l.log.Debug("a status line could not be cleared", "err", err)
	}
}
