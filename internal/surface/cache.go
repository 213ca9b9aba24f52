package surface

import (
	"errors"
	"maps"
	"sync"
	"time"
)

// Cache keeps look-ups for a while. A burst of messages from one person makes one call.
type Cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
	sweptAt time.Time
}

type entry[V any] struct {
	ready chan struct{}
	value V
	err   error
	until time.Time
}

// Get returns what was fetched within keep, or fetches it. A failure is not kept.
func (c *Cache[K, V]) Get(key K, keep time.Duration, fetch func() (V, error)) (V, error) {
	c.mu.Lock()
	if e, ok := c.entries[key]; ok && time.Now().Before(e.until) {
		c.mu.Unlock()
		<-e.ready
		return e.value, e.err
	}
	e := c.add(key, keep)
	c.mu.Unlock()

	// If fetch panics, this error stays for those who wait, and the entry goes.
	e.err = errors.New("a look-up was cut short")
	defer func() {
		if e.err != nil {
			c.Forget(key)
		}
		close(e.ready)
	}()
	e.value, e.err = fetch()
	return e.value, e.err
}

// add makes an entry that is not ready yet. The caller holds the lock.
func (c *Cache[K, V]) add(key K, keep time.Duration) *entry[V] {
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if time.Since(c.sweptAt) > keep {
		c.sweptAt = time.Now()
		maps.DeleteFunc(c.entries, func(_ K, e *entry[V]) bool { return !time.Now().Before(e.until) })
	}
	e := &entry[V]{ready: make(chan struct{}), until: time.Now().Add(keep)}
	c.entries[key] = e
	return e
}

// Put keeps a value that was learnt without a look-up.
func (c *Cache[K, V]) Put(key K, keep time.Duration, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.add(key, keep)
	e.value = value
	close(e.ready)
}

// Peek is Get without a fetch.
func (c *Cache[K, V]) Peek(key K) (value V, found bool) {
	c.mu.Lock()
	e, ok := c.entries[key]
	c.mu.Unlock()
	if !ok || !time.Now().Before(e.until) {
		return value, false
	}
	<-e.ready
	return e.value, e.err == nil
}

// Forget has the next Get fetch again.
func (c *Cache[K, V]) Forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, key)
}
