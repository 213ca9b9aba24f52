package slack

import (
	"maps"
	"sync"
	"time"
)

// cache keeps look-ups for a while. A burst of messages from one person makes one call.
type cache[K comparable, V any] struct {
	keep time.Duration

	mu      sync.Mutex
	entries map[K]*entry[V]
	sweptAt time.Time
}

type entry[V any] struct {
	ready chan struct{}
	value V
	err   error
	at    time.Time
}

func (c *cache[K, V]) get(key K, fetch func() (V, error)) (V, error) {
	c.mu.Lock()
	if e, ok := c.entries[key]; ok && time.Since(e.at) < c.keep {
		c.mu.Unlock()
		<-e.ready
		return e.value, e.err
	}
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if time.Since(c.sweptAt) > c.keep {
		c.sweptAt = time.Now()
		maps.DeleteFunc(c.entries, func(_ K, e *entry[V]) bool { return time.Since(e.at) >= c.keep })
	}
	e := &entry[V]{ready: make(chan struct{}), at: time.Now()}
	c.entries[key] = e
	c.mu.Unlock()

	defer close(e.ready)
	if e.value, e.err = fetch(); e.err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.entries, key)
	}
	return e.value, e.err
}
