package ops

import (
	"cmp"
	"context"
	"time"

	"parley/internal/store"
)

// Entry is a line of the audit log.
type Entry struct {
	ID      string            `json:"id"`
	At      time.Time         `json:"at"`
	Actor   string            `json:"actor"`
	Action  store.AuditAction `json:"action"`
	Subject string            `json:"subject"`
	Detail  string            `json:"detail,omitempty"`
}

// Audit is a page of the audit log, newest first.
type Audit struct {
	Entries []Entry `json:"entries" nullable:"false"`
	Next    string  `json:"next,omitempty" doc:"Pass it as after for the next page."`
}

// Audit reads a page of the audit log.
func (s *Service) Audit(ctx context.Context, by Caller, after string, limit int32) (Audit, error) {
	if err := by.may(Administer); err != nil {
		return Audit{}, err
	}
	// Every id sorts before the last letter, in any collation.
	rows, err := s.Store.ListAudit(ctx, cmp.Or(store.Text(after), "z"), limit+1)
	if err != nil {
		return Audit{}, err
	}
	page := Audit{Entries: []Entry{}}
	if len(rows) > int(limit) {
		rows = rows[:limit]
		page.Next = rows[limit-1].ID
	}
	for _, r := range rows {
		page.Entries = append(page.Entries, Entry{
			ID:      r.ID,
			At:      r.CreatedAt.UTC(),
			Actor:   r.Actor,
			Action:  r.Action,
			Subject: r.Subject,
			Detail:  r.Detail,
		})
	}
	return page, nil
}
