package connector

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"parley/internal/lib/async"
	"parley/internal/lib/panics"
)

// minStartFor is how long a server may take to start and list its tools, unless its timeout is longer.
const minStartFor = 2 * time.Minute

// session is a connection to a server.
type session struct {
	began time.Time
	// started is closed once either ClientSession or failure is set for good.
	started chan struct{}
	*mcp.ClientSession
	failure error
	// cache is nil unless the server is a program.
	cache *cache

	// broken is set once the next call needs a new session, and refused if the credential was the cause.
	broken, refused atomic.Bool
	// stale is notified when the server says that its tools have changed. upToDate takes a value when they are not
	// being listed.
	stale, upToDate chan struct{}

	// users counts the link and the callers. unused is closed after the last, so that one call's failure does not end
	// the others.
	users  atomic.Int32
	unused chan struct{}
	// open ends with hangUp, which ends the requests under way, or the program.
	open   context.Context
	hangUp func()
	tasks  sync.WaitGroup
}

// newSession returns a session whose one user is the link.
func newSession() *session {
	s := &session{
		began:    time.Now(),
		started:  make(chan struct{}),
		stale:    make(chan struct{}, 1),
		upToDate: make(chan struct{}),
		unused:   make(chan struct{}),
	}
	s.open, s.hangUp = context.WithCancel(context.Background())
	s.users.Store(1)
	return s
}

func (s *session) release() {
	if s.users.Add(-1) == 0 {
		close(s.unused)
	}
}

// onHangUp has the session do something as it ends, and wait for that.
func (s *session) onHangUp(do func()) {
	s.tasks.Go(func() {
		<-s.open.Done()
		do()
	})
}

// await returns nil once the session can take calls.
func (s *session) await(ctx context.Context) error {
	select {
	case <-s.started:
		return s.failure
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// run is a session's whole life. The start belongs to no turn, so it goes on when a turn stops waiting.
func (l *Link) run(s *session) {
	defer s.close()
	s.failure = panics.Catch(func() error { return l.start(s) })
	if s.failure != nil {
		s.broken.Store(true)
		close(s.started)
		return
	}
	close(s.started)
	s.tasks.Go(func() {
		_ = s.Wait() // the next call has the cause, if it fails again
		s.broken.Store(true)
	})
	l.followChanges(s)
}

func (l *Link) start(s *session) error {
	startFor := max(minStartFor, l.Timeout)
	ctx, cancel := context.WithTimeout(l.life, startFor)
	defer cancel()
	defer context.AfterFunc(ctx, s.hangUp)()
	listing, err := l.connectAndList(ctx, s)
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("it did not start within %s", startFor)
	case err != nil && s.refused.Load():
		return ErrRefused
	case err != nil:
		s.cache.drop()
		return err
	}
	// No call has reached the server yet, so these hold nothing of any conversation's, and others may have them.
	s.cache.save()
	l.dialer.listings.Store(l.key(), listing)
	l.setListing(listing)
	return nil
}

func (l *Link) connectAndList(ctx context.Context, s *session) (_ Listing, err error) {
	connect := l.connectOverPipes
	if l.URL != "" {
		connect = l.connectOverHTTP
	}
	if s.ClientSession, err = connect(ctx, s); err != nil {
		return Listing{}, err
	}
	return l.list(ctx, s)
}

func (l *Link) client(s *session) *mcp.Client {
	elicits := &mcp.ElicitationCapabilities{
		Form: &mcp.FormElicitationCapabilities{},
		URL:  &mcp.URLElicitationCapabilities{},
	}
	return mcp.NewClient(&mcp.Implementation{Name: "parley", Version: "1"}, &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{Elicitation: elicits},
		ElicitationHandler:     l.calls.elicit,
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { async.Notify(s.stale) },
	})
}

const (
	// relistFor bounds a listing after a change.
	relistFor = 30 * time.Second
	// relistEvery keeps a server that announces changes without end from taking the node's time.
	relistEvery = 100 * time.Millisecond
)

// followChanges lists the tools after each change, until the session is no longer wanted. A change may be this
// conversation's doing, so other links do not learn of it.
func (l *Link) followChanges(s *session) {
	for {
		upToDate := s.upToDate
		if len(s.stale) > 0 {
			upToDate = nil
		}
		select {
		case <-s.stale:
			l.relist(s)
		case upToDate <- struct{}{}:
		case <-s.unused:
			return
		case <-l.life.Done():
			return
		}
	}
}

func (l *Link) relist(s *session) {
	ctx, cancel := context.WithTimeout(l.life, relistFor)
	defer cancel()
	next := time.After(relistEvery)
	err := panics.Catch(func() error {
		listing, err := l.list(ctx, s)
		if err == nil {
			l.setListing(listing)
		}
		return err
	})
	if err != nil {
		// The next session lists them.
		s.broken.Store(true)
	}
	<-next
}

const (
	// A server may announce a change just after the result of the call that caused it.
	announceWithin = 25 * time.Millisecond
	settleWithin   = 2 * time.Second
)

// settle waits briefly for the tools to be listed, if a call has changed them.
func (s *session) settle(ctx context.Context) {
	abilities := s.InitializeResult().Capabilities
	if abilities == nil || abilities.Tools == nil || !abilities.Tools.ListChanged {
		return
	}
	time.Sleep(announceWithin)
	select {
	case <-s.upToDate:
	case <-time.After(settleWithin):
	case <-ctx.Done():
	}
}

func (s *session) close() {
	if s.ClientSession != nil {
		// The server gets a moment to hear that the session is over.
		deadline := time.AfterFunc(time.Second, s.hangUp)
		s.Close()
		deadline.Stop()
	}
	s.hangUp()
	s.tasks.Wait()
}
