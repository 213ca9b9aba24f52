// Package live holds settings that a reload may replace while they are in use.
package live

import "sync/atomic"

// Value is a setting. What it holds is never changed, only replaced. A nil Value holds the zero T for good.
type Value[T any] struct{ now atomic.Pointer[version[T]] }

type version[T any] struct {
	value    T
	replaced chan struct{}
}

// Of returns a Value that holds v.
func Of[T any](v T) *Value[T] {
	l := &Value[T]{}
	l.Set(v)
	return l
}

// Get returns the current value.
func (l *Value[T]) Get() T {
	v, _ := l.Watch()
	return v
}

// Watch is Get, with a channel that is closed when the value is replaced.
func (l *Value[T]) Watch() (v T, replaced <-chan struct{}) {
	if l == nil {
		return v, nil
	}
	now := l.now.Load()
	return now.value, now.replaced
}

// Set replaces the value.
func (l *Value[T]) Set(v T) {
	if old := l.now.Swap(&version[T]{v, make(chan struct{})}); old != nil {
		close(old.replaced)
	}
}
