package ops

import (
	"cmp"
	"context"

	"parley/internal/app/resource"
	"parley/internal/store"
)

const maxAuditFilter = 500

// Audit reads a page of the entries that a filter lets through.
func (s *Service) Audit(
	ctx context.Context, by Caller, f resource.AuditFilter, after string, limit int32,
) (resource.Audit, error) {
	if err := by.may(resource.Administer); err != nil {
		return resource.Audit{}, err
	}
	if max(len(f.Action), len(f.Actor), len(f.Text)) > maxAuditFilter {
		return resource.Audit{}, refuse(Invalid, "a filter has up to %d bytes", maxAuditFilter)
	}
	// Every id sorts before the last letter, in any collation.
	rows, err := s.Store.ListAudit(ctx, store.ListAuditParams{
		Before: cmp.Or(store.Text(after), "z"), PageSize: limit + 1,
		Kind: store.Text(f.Action), Who: store.Text(f.Actor), Words: store.Text(f.Text),
	})
	if err != nil {
		return resource.Audit{}, err
	}
	actions, err := s.Store.AuditActions(ctx)
	if err != nil {
		return resource.Audit{}, err
	}
	page := resource.Audit{Entries: []resource.Entry{}, Actions: convert[string](actions)}
	if len(rows) > int(limit) {
		rows = rows[:limit]
		page.Next = rows[limit-1].ID
	}
	for _, r := range rows {
		page.Entries = append(page.Entries, resource.Entry{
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
