package ask

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
)

const (
	saySpeakerIsNoOperator = "Denied, since only the speaker can see this, and is not an operator. " +
		"An admin can make them one with `parley users set NAME --role operator`, " +
		"or the owner can allow the tool under `policy`."
	sayNoOperator = "Denied, since nobody could approve it. " +
		"To add an approver, run `parley users set NAME --role operator`, and link that account with !link."
	sayNoOperatorInRoom = "Denied, since no operator can read this room. " +
		"An admin can add one to its readers, under People."
)

// NoApprover says why nobody could decide an approval, or is "". alone is set where only the speaker would see it.
func (s *Service) NoApprover(ctx context.Context, speaker chat.Person, in chat.Thread, alone bool) (string, error) {
	if alone {
		by, err := s.Actor(ctx, s.Store.Queries, speaker, in.Surface, "")
		if err != nil || by.Role.AtLeast(account.Operator) {
			return "", err
		}
		return saySpeakerIsNoOperator, nil
	}
	all, err := s.Accounts.All(ctx, s.Store.Queries)
	if err != nil {
		return "", err
	}
	operators := slices.DeleteFunc(all, func(a account.Account) bool { return !a.Role.AtLeast(account.Operator) })
	switch {
	case in.Surface == chat.API:
		return s.noApproverOfRun(ctx, chat.ConversationID(in.ID), operators)
	case len(operators) == 0:
		return sayNoOperator, nil
	case in.Surface == chat.Rooms:
		return s.noApproverInRoom(ctx, in.Channel, operators)
	}
	// Parley cannot list another surface's members. An operator among them can open the approval by its link.
	return "", nil
}

// noApproverInRoom is NoApprover for one of Parley's own rooms. Only a private room can lack an approver.
func (s *Service) noApproverInRoom(ctx context.Context, id string, operators []account.Account) (string, error) {
	room, err := s.Store.GetRoom(ctx, id)
	if err != nil || !room.Private {
		return "", err
	}
	readers, err := s.Store.ListReaders(ctx, room.Root)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(operators, func(a account.Account) bool { return slices.Contains(readers, a.Name) }) {
		return "", nil
	}
	return sayNoOperatorInRoom, nil
}

// noApproverOfRun is NoApprover for a conversation that has no thread. Only a private run can lack an approver.
func (s *Service) noApproverOfRun(
	ctx context.Context, id chat.ConversationID, operators []account.Account,
) (string, error) {
	run, err := s.Store.GetPrivateRun(ctx, id)
	if store.NotFound(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	for _, a := range operators {
		if reads, err := s.Store.ReadsRun(ctx, run, a.Name, a.Identities); reads || err != nil {
			return "", err
		}
	}
	return "Denied, since no operator can read this run. An admin can grant one " + run.Source + ", under People.", nil
}
