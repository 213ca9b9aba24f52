package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
)

// maxBatch bounds how long the first write of a batch waits for the others.
const maxBatch = 32

var errPanicked = errors.New("the write panicked")

// batcher lets the writes that queue for SQLite's one writer share a commit, and so its wait for the disk.
// Each has a savepoint, so it fails alone, and none returns before the commit.
type batcher struct {
	// turn is held by the write that is running, and guards open.
	turn chan struct{}
	// line lets the others compete for it one at a time, so that an urgent one waits for at most two.
	line    chan struct{}
	waiting atomic.Int32
	open    *batch
}

type batch struct {
	tx   *sql.Tx
	size int
	// err is set before done is closed.
	err  error
	done chan struct{}
}

func (w *batcher) write(ctx context.Context, db *sql.DB, f func(*sql.Tx) error) (err error) {
	w.waiting.Add(1)
	urgent := isUrgent(ctx)
	if urgent {
		w.turn <- struct{}{}
	} else {
		w.line <- struct{}{}
		w.turn <- struct{}{}
		<-w.line
	}
	w.waiting.Add(-1)
	// failure stays errPanicked unless f returns.
	b, failure := w.open, errPanicked
	if b == nil {
		b = &batch{done: make(chan struct{})}
		if b.tx, err = db.BeginTx(ctx, nil); err != nil {
			<-w.turn
			return fmt.Errorf("begin transaction: %w", err)
		}
	} else {
		_, b.err = b.tx.Exec("SAVEPOINT write")
	}
	// This also follows a panic.
	defer func() {
		w.finish(b, failure, urgent)
		<-b.done
		err = cmp.Or(err, b.err)
	}()
	if b.size++; b.err == nil {
		err = f(b.tx)
		failure = err
	}
	return err
}

// finish ends a write's turn, and the batch unless another write is there to join it.
func (w *batcher) finish(b *batch, failure error, urgent bool) {
	defer func() { <-w.turn }()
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
	if w.open = b; b.err == nil && !urgent && b.size < maxBatch && w.waiting.Load() > 0 {
		return
	}
	if w.open = nil; b.err == nil {
		b.err = b.tx.Commit()
	}
	if b.err != nil {
		_ = b.tx.Rollback()
		b.err = fmt.Errorf("commit: %w", b.err)
	}
	close(b.done)
}
