package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
)

// maxBatch bounds how long the first write of a batch waits for the others.
const maxBatch = 32

var errPanicked = errors.New("the write panicked")

// batcher lets the writes that queue for SQLite's one writer share a commit, and so share the wait for the disk.
// Each write has a savepoint, so it fails alone. No write returns before the commit.
type batcher struct {
	// running is locked by the write that is running, and guards open.
	running chan struct{}
	// queue lets ordinary writes compete for running one at a time, so that an urgent write waits for at most two.
	queue   chan struct{}
	waiting atomic.Int32
	// open is the batch that the next write joins, or nil.
	open *batch
}

func newBatcher() *batcher {
	return &batcher{running: make(chan struct{}, 1), queue: make(chan struct{}, 1)}
}

type batch struct {
	tx   *sql.Tx
	size int
	// err is set before done is closed.
	err  error
	done chan struct{}
}

func (w *batcher) write(ctx context.Context, db *sql.DB, f func(*sql.Tx) error) (err error) {
	urgent := isUrgent(ctx)
	w.lock(urgent)
	b, err := w.join(ctx, db)
	if err != nil {
		w.unlock()
		return err
	}

	// failure stays errPanicked unless f returns. The batch is finished after a panic too.
	failure := errPanicked
	defer func() {
		w.finish(b, failure, urgent)
		<-b.done
		if err == nil {
			err = b.err
		}
	}()
	if b.err != nil {
		return nil
	}
	failure = f(b.tx)
	return failure
}

func (w *batcher) lock(urgent bool) {
	w.waiting.Add(1)
	defer w.waiting.Add(-1)
	if urgent {
		w.running <- struct{}{}
		return
	}
	w.queue <- struct{}{}
	w.running <- struct{}{}
	<-w.queue
}

func (w *batcher) unlock() { <-w.running }

// join adds a write to the open batch, or begins a batch. A batch's first write needs no savepoint.
func (w *batcher) join(ctx context.Context, db *sql.DB) (*batch, error) {
	if b := w.open; b != nil {
		b.size++
		_, b.err = b.tx.Exec("SAVEPOINT write")
		return b, nil
	}
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("begin transaction: %w", err)
	}
	return &batch{tx: tx, size: 1, done: make(chan struct{})}, nil
}

// finish ends a write. It also ends the batch, unless another write is waiting to join the batch.
func (w *batcher) finish(b *batch, failure error, urgent bool) {
	defer w.unlock()
	b.endWrite(failure)
	if b.err == nil && !urgent && b.size < maxBatch && w.waiting.Load() > 0 {
		w.open = b
		return
	}
	w.open = nil
	b.commit()
}

// endWrite keeps the newest write's changes, or takes them back after a failure.
func (b *batch) endWrite(failure error) {
	switch {
	case b.err != nil:
	case b.size == 1 && failure != nil:
		b.err = sql.ErrTxDone
	case failure != nil:
		// After a full disk the whole transaction is gone, and the batch's other writes fail for the same cause.
		_, b.err = b.tx.Exec("ROLLBACK TO write; RELEASE write")
		if b.err != nil && lacksRoom(failure) {
			b.err = failure
		}
	case b.size > 1:
		_, b.err = b.tx.Exec("RELEASE write")
	}
}

// commit rolls back instead if the batch has failed.
func (b *batch) commit() {
	if b.err == nil {
		b.err = b.tx.Commit()
	}
	if b.err != nil {
		_ = b.tx.Rollback()
		b.err = fmt.Errorf("commit: %w", b.err)
	}
	close(b.done)
}
