package base

import (
	"context"
	"sync"
)

// holding is this node's use of one base. While there is one, Tidy leaves the base's folders alone.
type holding struct {
	// users is under the store's lock.
	users              int
	unpacking, mending turnstile
}

// turnstile is a lock for which one can stop waiting.
type turnstile chan struct{}

func (t turnstile) lock(ctx context.Context) (unlock func(), _ error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Hold keeps this node's unpacked copy of a base, if it has one, until release is called.
func (s *Store) Hold(id ID) (release func()) {
	_, release = s.hold(id)
	return release
}

// hold returns a release that may be called repeatedly.
func (s *Store) hold(id ID) (_ *holding, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.held[id]
	if h == nil {
		h = &holding{unpacking: make(turnstile, 1), mending: make(turnstile, 1)}
		s.held[id] = h
	}
	h.users++
	return h, sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		h.users--
		if h.users == 0 {
			delete(s.held, id)
		}
	})
}

func (s *Store) isHeld(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[id] != nil
}
