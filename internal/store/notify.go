package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"parley/internal/domain/chat"
)

// notifier tells the other nodes that there is something to read, through PostgreSQL's NOTIFY.
// A notification can be lost, so nothing may depend on notifications alone.
type notifier struct {
	config *pgx.ConnConfig
	// self marks this process's own notifications, which come back to it.
	self string
	// out has the payloads that are still to be sent: the sender, the kind and the key, with spaces between.
	out chan string
}

const (
	// watched is the kind of notification that wakes a conversation's watchers.
	watched = "watched"
	// maxKey is under PostgreSQL's limit for a notification's payload.
	maxKey = 7000
)

// Shared reports whether other nodes can use the database.
func (s *Store) Shared() bool { return s.notifier != nil }

// NotifyNodes notifies the other nodes. kind is one word. It does not block.
func (s *Store) NotifyNodes(kind, key string) {
	if !s.Shared() || len(key) >= maxKey {
		return
	}
	select {
	case s.notifier.out <- s.notifier.self + " " + kind + " " + Text(key):
	default:
	}
}

// NotifyNodes notifies the other nodes once the transaction has committed.
func (tx *Tx) NotifyNodes(kind, key string) { tx.After(func() { tx.store.NotifyNodes(kind, key) }) }

// sendNotifications works until ctx ends and nothing is left to send. It sends outside the writes' transactions,
// because PostgreSQL commits the transactions that notify one at a time.
func (s *Store) sendNotifications(ctx context.Context) {
	out := s.notifier.out
	for {
		select {
		case first := <-out:
			payloads := []string{first}
			for range len(out) {
				payloads = append(payloads, <-out)
			}
			s.sendBatch(payloads)
		case <-ctx.Done():
			if len(out) == 0 {
				return
			}
		}
	}
}

func (s *Store) sendBatch(payloads []string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_, _ = s.writer.ExecContext(ctx, `SELECT pg_notify('parley', payload) FROM unnest($1::text[]) payload`, payloads)
}

// ListenToNodes passes on the other nodes' notifications until ctx ends.
// Whenever some may have been missed, it passes on an empty notification.
func (s *Store) ListenToNodes(ctx context.Context, heard func(kind, key string)) {
	for s.Shared() && ctx.Err() == nil {
		s.listen(ctx, heard)
		select {
		case <-time.After(250 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

// listen returns when its connection fails.
func (s *Store) listen(ctx context.Context, heard func(kind, key string)) {
	conn, err := pgx.ConnectConfig(ctx, s.notifier.config)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN parley"); err != nil {
		return
	}
	heard("", "")
	for {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		sender, rest, _ := strings.Cut(n.Payload, " ")
		kind, key, _ := strings.Cut(rest, " ")
		switch {
		case sender == s.notifier.self:
		case kind == watched:
			s.watchers.notify(chat.ConversationID(key))
		default:
			heard(kind, key)
		}
	}
}
