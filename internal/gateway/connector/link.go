package connector

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"parley/internal/gateway/tools"
)

const (
	// firstWait is how long turns wait for a server that the node has not seen start. A later turn waits for
	// laterWait from the beginning of each new try, so a server that hangs does not hold up every turn.
	firstWait, laterWait = 30 * time.Second, time.Second
	// listLasts is how long a server's tools are taken as known before the server is asked again.
	listLasts = 5 * time.Minute
)

// ErrStarting means that the server has neither answered nor failed yet. Its start goes on.
var ErrStarting = errors.New("it is still starting")

// Link is one conversation's way to a server. It connects when it is used, and again after a failure.
type Link struct {
	Access
	dialer *Dialer
	// life ends when the link is closed.
	life  context.Context
	end   func()
	tasks sync.WaitGroup
	calls calls

	mu      sync.Mutex
	current *session

	// listing is nil until one of the link's own sessions has listed the tools.
	listing atomic.Pointer[Listing]
	changed atomic.Pointer[func()]
	// used is the last token that Credential gave.
	used atomic.Pointer[string]
}

// Link returns a link that must be closed.
func (d *Dialer) Link(a Access) *Link {
	l := &Link{Access: a, dialer: d}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// OnChange has changed called, on another goroutine, whenever Known may have changed.
func (l *Link) OnChange(changed func()) { l.changed.Store(&changed) }

// LastToken is the person's token that was last sent, or "".
func (l *Link) LastToken() string {
	if token := l.used.Load(); token != nil {
		return *token
	}
	return ""
}

func (l *Link) credential(ctx context.Context) (string, error) {
	token, err := l.Credential(ctx)
	if err == nil {
		l.used.Store(&token)
	}
	return token, err
}

// session returns a session that may still be starting, and must be released.
func (l *Link) session() *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current == nil || l.current.broken.Load() {
		if l.current != nil {
			l.current.release()
		}
		s := newSession()
		l.current = s
		l.tasks.Go(func() { l.run(s) })
	}
	l.current.users.Add(1)
	return l.current
}

// Close ends the session, and a program's sandbox. No call may be under way.
func (l *Link) Close() {
	l.end()
	l.tasks.Wait()
}

// Known gives the server's tools as they were last listed, for this link or else for another with the same access.
func (l *Link) Known() (Listing, bool) {
	if own := l.listing.Load(); own != nil {
		return *own, true
	}
	found, _ := l.dialer.listings.Load(l.key())
	listing, known := found.(Listing)
	return listing, known
}

// Tools lists the server's tools. It waits for the server only if they are not known.
func (l *Link) Tools(ctx context.Context) ([]tools.Tool, error) {
	listing, known := l.Known()
	if known && time.Since(listing.at) < listLasts {
		return listing.Tools, nil
	}
	s := l.session()
	defer s.release()
	if known {
		return listing.Tools, nil
	}
	firstTry, _ := l.dialer.firstTries.LoadOrStore(l.key(), time.Now())
	patience := max(firstWait-time.Since(firstTry.(time.Time)), laterWait-time.Since(s.began))
	ctx, cancel := context.WithTimeoutCause(ctx, patience, ErrStarting)
	defer cancel()
	if err := s.await(ctx); err != nil {
		return nil, err
	}
	listing, _ = l.Known()
	return listing.Tools, nil
}

func (l *Link) setListing(listing Listing) {
	l.listing.Store(&listing)
	if changed := l.changed.Load(); changed != nil {
		(*changed)()
	}
}
