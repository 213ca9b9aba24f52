package ops

import (
	"cmp"
	"context"

	"parley/internal/store"
)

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
			Action:  string(r.Action),
			Subject: r.Subject,
			Detail:  r.Detail,
		})
	}
	return page, nil
}
