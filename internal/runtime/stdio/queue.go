package stdio

import "sync"

// queue is a channel whose sender never waits, so that neither side of a pipe can deadlock the other.
// A sender that can afford to wait calls awaitRoom.
type queue[T any] struct {
	out chan T
	// weigh estimates the memory that an item holds.
	weigh func(T) int

	mu      sync.Mutex
	changed *sync.Cond
	items   []T
	weight  int
	ended   bool
}

// maxQueued is the weight at which a queue is full.
const maxQueued = 32 << 20

func newQueue[T any](weigh func(T) int) *queue[T] {
	q := &queue[T]{out: make(chan T), weigh: weigh}
	q.changed = sync.NewCond(&q.mu)
	return q
}

func (q *queue[T]) push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	q.weight += q.weigh(item)
	q.changed.Broadcast()
}

func (q *queue[T]) full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.weight >= maxQueued
}

func (q *queue[T]) awaitRoom() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.weight >= maxQueued {
		q.changed.Wait()
	}
}

// end closes out once it has given what is queued.
func (q *queue[T]) end() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended = true
	q.changed.Broadcast()
}

func (q *queue[T]) run() {
	defer close(q.out)
	for item, ok := q.take(); ok; item, ok = q.take() {
		q.out <- item
	}
}

func (q *queue[T]) take() (item T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.items) == 0 && !q.ended {
		q.changed.Wait()
	}
	if len(q.items) == 0 {
		return item, false
	}
	item = q.items[0]
	clear(q.items[:1])
	q.items = q.items[1:]
	q.weight -= q.weigh(item)
	q.changed.Broadcast()
	return item, true
}
