package ops

import (
	"cmp"
	"context"

	"parley/internal/store"
)

const maxAuditFilter = 500

// Audit reads a page of the entries that a filter lets through.
func (s *Service) Audit(ctx context.Context, by Caller, f AuditFilter, after string, limit int32) (Audit, error) {
	if err := by.may(Administer); err != nil {
		return Audit{}, err
	}
	if max(len(f.Action), len(f.Actor), len(f.Text)) > maxAuditFilter {
		return Audit{}, refuse(Invalid, "a filter has up to %d bytes", maxAuditFilter)
	}
	// Every id sorts before the last letter, in any collation.
	rows, err := s.Store.ListAudit(ctx, store.ListAuditParams{
		Before: cmp.Or(store.Text(after), "z"), PageSize: limit + 1,
		Kind: store.Text(f.Action), Who: store.Text(f.Actor), Words: store.Text(f.Text),
	})
	if err != nil {
		return Audit{}, err
	}
	actions, err := s.Store.AuditActions(ctx)
	if err != nil {
		return Audit{}, err
	}
	page := Audit{Entries: []Entry{}, Actions: convert[string](actions)}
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
			Detail:  store.Worded(r.Action, r.Detail),
		})
	}
	return page, nil
}
