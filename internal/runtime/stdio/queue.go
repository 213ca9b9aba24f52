package stdio

import "sync"

// queue is a channel whose sender never waits, so that neither side of a pipe can deadlock the other.
type queue[T any] struct {
	out chan T

	mu    sync.Mutex
	more  *sync.Cond
	items []T
	ended bool
}

func newQueue[T any]() *queue[T] {
	q := &queue[T]{out: make(chan T)}
	q.more = sync.NewCond(&q.mu)
	return q
}

func (q *queue[T]) push(item T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.items = append(q.items, item)
	q.more.Signal()
}

// end closes out once it has given what is queued.
func (q *queue[T]) end() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ended = true
	q.more.Signal()
}

func (q *queue[T]) run() {
	defer close(q.out)
	for items := q.take(); len(items) > 0; items = q.take() {
		for _, item := range items {
			q.out <- item
		}
	}
}

func (q *queue[T]) take() (items []T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.items) == 0 && !q.ended {
		q.more.Wait()
	}
	items, q.items = q.items, nil
	return items
}
