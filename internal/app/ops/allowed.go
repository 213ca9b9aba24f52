package ops

import (
	"context"
	"errors"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/readers"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

// Allowed lists what has been allowed for a conversation, and the refused hosts that can be.
func (s *Service) Allowed(ctx context.Context, by Caller, id chat.ConversationID) (resource.Allowed, error) {
	c, err := s.Access.readable(ctx, by, id)
	if err != nil {
		return resource.Allowed{}, err
	}
	remembered, err := s.Asks.Remembered(ctx, s.Store.Queries, c.ID)
	if err != nil {
		return resource.Allowed{}, err
	}
	offers, err := ask.OpenHostOffers(ctx, s.Store.Queries, c.ID)
	if err != nil {
		return resource.Allowed{}, err
	}
	said, err := s.Store.Said(ctx, c.ID)
	if err != nil {
		return resource.Allowed{}, err
	}
	var now readers.Scope
	if len(said) > 0 {
		now = ask.ReadersOf(c, said[0].V)
	}
	all := resource.Allowed{Approvals: []resource.RememberedApproval{}, Refused: []event.Asked{}}
	for _, r := range remembered {
		all.Approvals = append(all.Approvals, resource.RememberedApproval{
			ID: r.ID, What: r.Cover.V.What(), Cover: r.Cover.V, By: r.Approver, At: r.CreatedAt.UTC(),
			Uses: r.Uses, UsedAt: r.UsedAt.UTC(), Lapsed: r.WhyLapsed(now),
		})
	}
	for _, offer := range offers {
		all.Refused = append(all.Refused, offer.Asked.V)
	}
	return all, nil
}

// Disallow revokes one of a conversation's remembered approvals. Whoever may stop its turn may do that.
func (s *Service) Disallow(ctx context.Context, by Caller, id chat.ConversationID, approval string) error {
	if err := s.mayStop(ctx, by, id); err != nil {
		return err
	}
	err := s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return s.Asks.Revoke(ctx, tx, id, approval, by.audited())
	})
	if errors.Is(err, ask.ErrRevoked) {
		return refuse(NotFound, "nothing with the id %.40q is allowed in that conversation", approval)
	}
	return err
}
