package git

import (
	"context"
	"sync"
)

// Locks lets one call at a time work on each of a set of things, such as a conversation's histories.
// The zero value is ready.
type Locks struct {
	// all has a channel for each key, which holds a value while the key is locked.
	all sync.Map
}

func (l *Locks) of(key string) chan struct{} {
	found, _ := l.all.LoadOrStore(key, make(chan struct{}, 1))
	return found.(chan struct{})
}

// tryLock takes the key only if it is free now.
func (l *Locks) tryLock(key string) (unlock func(), taken bool) {
	locked := l.of(key)
	select {
	case locked <- struct{}{}:
		return func() { <-locked }, true
	default:
		return nil, false
	}
}

// lock waits until the key is free, or ctx ends.
func (l *Locks) lock(ctx context.Context, key string) (unlock func(), err error) {
	locked := l.of(key)
	select {
	case locked <- struct{}{}:
		return func() { <-locked }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
