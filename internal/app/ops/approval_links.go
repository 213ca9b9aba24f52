package ops

import (
	"context"
	"errors"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
)

// opensByID reports whether the caller may open an approval by its id, without being a reader of its conversation.
//
// Parley cannot list the members of a private channel on another surface. But an open approval's id is random, and is
// posted only in its thread and to those whom it is escalated to, so an operator who has the id was shown it there.
// The audit log has the ids of closed approvals, so one of those opens only to the operator who decided it.
func (s *Service) opensByID(ctx context.Context, by Caller, row store.Ask) (bool, error) {
	if row.Private || !row.Asked.V.Sort.ForOperators() {
		return false, nil
	}
	actor, err := s.Access.actor(ctx, by)
	if err != nil {
		return false, err
	}
	if !actor.Role.AtLeast(account.Operator) || row.Outcome.Valid && row.Outcome.V.By != actor.Name {
		return false, nil
	}
	c, err := s.Access.conversation(ctx, by, resource.Read, row.ConversationID)
	if _, refused := errors.AsType[*Refusal](err); refused {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if c.Surface == chat.Rooms || c.Surface == chat.API {
		// Parley knows all the readers of its own rooms and runs.
		return false, nil
	}
	messages, err := s.Store.Said(ctx, c.ID)
	inChannel := slices.ContainsFunc(messages, func(m store.Inbound) bool { return !m.V.Direct })
	return inChannel, err
}

// namedApproval is approval for a caller who has given the ask's id.
func (s *Service) namedApproval(
	ctx context.Context, by Caller, row store.Ask,
) (a resource.Approval, visible bool, err error) {
	a, visible, err = s.approval(ctx, by, row)
	if err != nil || visible {
		return a, visible, err
	}
	opens, err := s.opensByID(ctx, by, row)
	if err != nil || !opens {
		return resource.Approval{}, false, err
	}
	c, err := s.Store.GetConversation(ctx, row.ConversationID)
	if err != nil {
		return resource.Approval{}, false, err
	}
	a, err = s.describeApproval(ctx, by, c, row)
	return a, err == nil, err
}
