package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"parley/internal/domain/chat"
)

// The doorbell tells the other nodes that there is something to read. A ring can be lost, so it is never the only way.
type doorbell struct {
	config *pgx.ConnConfig
	// self marks this process's own rings, which come back to it.
	self string
	out  chan string
}

const (
	// watched is the kind of ring that wakes a conversation's watchers.
	watched = "watched"
	// maxRing is under PostgreSQL's limit for a notification.
	maxRing = 7000
)

// Shared reports whether other nodes can use the database.
func (s *Store) Shared() bool { return s.doorbell != nil }

// NotifyNodes rings the other nodes. kind is one word. It does not block.
func (s *Store) NotifyNodes(kind, key string) {
	if s.Shared() && len(key) < maxRing {
		select {
		case s.doorbell.out <- s.doorbell.self + " " + kind + " " + Text(key):
		default:
		}
	}
}

// NotifyNodes rings them once the transaction has committed.
func (tx *Tx) NotifyNodes(kind, key string) { tx.After(func() { tx.store.NotifyNodes(kind, key) }) }

// send rings outside the transactions, since one that notifies holds a lock on all others that do while it commits.
func (s *Store) send(ctx context.Context) {
	for {
		select {
		case first := <-s.doorbell.out:
			rings := []string{first}
			for range len(s.doorbell.out) {
				rings = append(rings, <-s.doorbell.out)
			}
			sending, cancel := context.WithTimeout(context.Background(), 2*time.Second)
			_, _ = s.writer.ExecContext(sending, `SELECT pg_notify('parley', ring) FROM unnest($1::text[]) ring`, rings)
			cancel()
		case <-ctx.Done():
			if len(s.doorbell.out) == 0 {
				return
			}
		}
	}
}

// ListenToNodes passes on the other nodes' rings until ctx ends. Whenever some may have been missed, it passes on an empty one.
func (s *Store) ListenToNodes(ctx context.Context, heard func(kind, key string)) {
	for s.Shared() && ctx.Err() == nil {
		s.listen(ctx, heard)
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

func (s *Store) listen(ctx context.Context, heard func(kind, key string)) {
	conn, err := pgx.ConnectConfig(ctx, s.doorbell.config)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN parley"); err != nil {
		return
	}
	for heard("", ""); ; {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		switch ring := append(strings.SplitN(n.Payload, " ", 3), "", ""); {
		case ring[0] == s.doorbell.self:
		case ring[1] == watched:
			s.watchers.ring(chat.ConversationID(ring[2]))
		default:
			heard(ring[1], ring[2])
		}
	}
}

// Clock is the time by which leases run.
func (tx *Tx) Clock(ctx context.Context) (now Time, err error) {
	if !tx.store.Shared() {
		return Now(), nil
	}
	err = tx.db.QueryRowContext(ctx, `SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS BIGINT)`).Scan(&now)
	return now, err
}
