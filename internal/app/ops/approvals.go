package ops

import (
	"context"
	"errors"
	"slices"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/pipeline/ask"
	"parley/internal/store"
)

// approval describes an ask. visible is false for an ask that the caller is not to know of.
func (s *Service) approval(
	ctx context.Context, by Caller, row store.Ask,
) (a resource.Approval, visible bool, err error) {
	c, err := s.Access.readable(ctx, by, row.ConversationID)
	if _, refused := errors.AsType[*Refusal](err); refused {
		return resource.Approval{}, false, nil
	}
	if err != nil {
		return resource.Approval{}, false, err
	}
	if row.Private {
		own, err := s.Access.identities(ctx, by)
		if err != nil || !slices.Contains(own, row.Speaker) {
			return resource.Approval{}, false, err
		}
	}
	if a, err = s.describeApproval(ctx, by, c, row); err != nil {
		return resource.Approval{}, false, err
	}
	a.Title, err = s.Store.Title(ctx, c, s.Masker)
	return a, err == nil, err
}

func (s *Service) describeApproval(
	ctx context.Context, by Caller, c store.Conversation, row store.Ask,
) (resource.Approval, error) {
	a := resource.Approval{
		Asked: row.Asked.V, Conversation: c.ID, Agent: s.Agents.Get().Handle(c.Agent), At: row.CreatedAt.UTC(),
	}
	if row.Outcome.Valid {
		a.Asked = a.After(row.Outcome.V)
		a.Outcome = &row.Outcome.V
	}
	turn, err := s.Store.GetTurn(ctx, row.TurnID)
	if err != nil && !store.NotFound(err) {
		return resource.Approval{}, err
	}
	actor, err := s.Access.actor(ctx, by)
	if err != nil {
		return resource.Approval{}, err
	}
	a.Speaker = turn.Speaker.V.Shown()
	a.For = a.Speaker
	// Nobody is behind a trigger's turn, so its questions too are left to the operators.
	forOperators := a.Sort.ForOperators() || turn.Speaker.V.ID == chat.Platform.ID
	if forOperators {
		a.For = "an operator"
	}
	mayDecide := a.Outcome == nil && by.Can(resource.Write) && actor.May(row) == nil
	a.Mine = mayDecide && (forOperators || actor.Is(row.Speaker))
	return a, nil
}

// Approvals lists what is waiting, in the conversations that the caller can read.
func (s *Service) Approvals(ctx context.Context, by Caller) (resource.Approvals, error) {
	if err := by.may(resource.Read); err != nil {
		return resource.Approvals{}, err
	}
	rows, err := s.Store.OpenAsks(ctx, store.Now())
	if err != nil {
		return resource.Approvals{}, err
	}
	return s.visibleApprovals(ctx, by, rows)
}

// ApprovalsIn lists what is waiting in one conversation.
func (s *Service) ApprovalsIn(ctx context.Context, by Caller, id chat.ConversationID) ([]resource.Approval, error) {
	rows, err := ask.Waiting(ctx, s.Store.Queries, id)
	if err != nil {
		return nil, err
	}
	all, err := s.visibleApprovals(ctx, by, rows)
	return all.Approvals, err
}

func (s *Service) visibleApprovals(ctx context.Context, by Caller, rows []store.Ask) (resource.Approvals, error) {
	all := resource.Approvals{Approvals: []resource.Approval{}}
	// A token for some agents is told nothing of the others.
	counts := by.Can(resource.Operate) && len(by.agents) == 0
	for _, row := range rows {
		a, visible, err := s.approval(ctx, by, row)
		switch {
		case err != nil:
			return resource.Approvals{}, err
		case visible:
			all.Approvals = append(all.Approvals, a)
		case counts && !row.Private && row.Asked.V.Sort == event.Approval:
			all.Elsewhere++
		}
	}
	return all, nil
}

// Approval describes a question or an approval, also after it has closed.
func (s *Service) Approval(ctx context.Context, by Caller, id string) (resource.ApprovalInFull, error) {
	if err := by.may(resource.Read); err != nil {
		return resource.ApprovalInFull{}, err
	}
	row, a, err := s.findApproval(ctx, by, id)
	if err != nil {
		return resource.ApprovalInFull{}, err
	}
	full := resource.ApprovalInFull{Approval: a}
	if row.Outcome.Valid {
		return full, nil
	}
	full.Call = []byte(row.Arguments)
	asked := row.Asked.V
	if asked.Editable || asked.Sort == event.Question && len(asked.Choices) == 0 {
		full.Fields = ask.ShownForm(row).Fields
		full.Kept = ask.FormOf(row).Kept
	}
	actor, err := s.Access.actor(ctx, by)
	if err != nil {
		return resource.ApprovalInFull{}, err
	}
	if refusal := by.may(resource.Write); refusal != nil {
		full.Refusal = refusal.Error()
	} else if refusal := actor.May(row); refusal != nil {
		full.Refusal = refusal.Error()
	}
	return full, nil
}

// findApproval refuses an ask that the caller cannot see in the same words as one that does not exist.
func (s *Service) findApproval(ctx context.Context, by Caller, id string) (store.Ask, resource.Approval, error) {
	missing := refuse(NotFound, "nothing that you can see has the id %q", id)
	row, err := s.Store.GetAsk(ctx, store.Text(id))
	if store.NotFound(err) {
		return store.Ask{}, resource.Approval{}, missing
	}
	if err != nil {
		return store.Ask{}, resource.Approval{}, err
	}
	a, visible, err := s.namedApproval(ctx, by, row)
	if err != nil && !store.NotFound(err) {
		return store.Ask{}, resource.Approval{}, err
	}
	if !visible {
		return store.Ask{}, resource.Approval{}, missing
	}
	return row, a, nil
}

// Decide approves, edits, denies or answers. The first decision stands.
func (s *Service) Decide(ctx context.Context, by Caller, id string, d chat.Decision) (event.Decided, error) {
	if err := by.may(resource.Write); err != nil {
		return event.Decided{}, err
	}
	// Whoever decides must be able to see the ask, also with a token that cannot list.
	by.scopes = append(slices.Clip(by.scopes), resource.Read)
	if _, _, err := s.findApproval(ctx, by, id); err != nil {
		return event.Decided{}, err
	}
	actor, err := s.Access.actor(ctx, by)
	if err != nil {
		return event.Decided{}, err
	}
	var outcome event.Decided
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		outcome, err = s.Asks.Decide(ctx, tx, id, actor, d)
		return err
	})
	return outcome, decisionRefusal(err)
}

// decisionRefusal turns the errors of a decision that are meant for the caller into refusals.
func decisionRefusal(err error) error {
	if problems, ok := errors.AsType[form.Problems](err); ok {
		return &Refusal{Fault: Invalid, Say: problems.Error(), Fields: problems}
	}
	if _, ok := errors.AsType[ask.Closed](err); ok {
		return refuse(Conflict, "%s", err)
	}
	if _, ok := errors.AsType[ask.Refusal](err); ok {
		return refuse(Forbidden, "%s", err)
	}
	return err
}
