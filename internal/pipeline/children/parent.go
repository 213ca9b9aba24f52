package children

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

// Parent is a conversation as its owner has it.
type Parent struct {
	store.Conversation
	Claim *store.Claim
	// LastSaveOver is closed when the save before its sleep has ended. Files that are not saved by then will not be.
	LastSaveOver <-chan struct{}
}

// Due gives a parent's round if that has a step to take: to start, or to report. It is for a parent that has no turn.
func (s *Service) Due(ctx context.Context, parent chat.ConversationID) (round store.Round, due bool, _ error) {
	round, err := lastRound(ctx, s.Store.Queries, parent)
	if err != nil || round.State != store.RoundRunning {
		return round, round.State == store.RoundAsked, err
	}
	all, err := s.Store.ChildrenOfRound(ctx, round.TurnID)
	return round, err == nil && !slices.ContainsFunc(all, store.Child.AtWork), err
}

const (
	sayOutsiders = "People from outside can now read this thread, or Parley cannot tell, so the children's work stops " +
		"here and their results are not posted. The console has them."
	sayLostAccess = "The children's work stops here, since whoever asked for it has lost access."
	sayEnded      = "The children have ended."
)

// Advance takes the step that is due. That may wait for a save, the blob store and the surface. After an error the step
// is still due.
func (s *Service) Advance(ctx context.Context, parent Parent, round store.Round) error {
	m, served, err := followup.Renewer{
		Store: s.Store.Queries, Places: s.Inbox, Accounts: s.Accounts,
		App: s.Apps.Get()[parent.App], Agent: s.Agents.Get()[parent.Agent],
	}.Renew(ctx, parent.Conversation, round.Message.V)
	switch {
	case err != nil && (ctx.Err() != nil || !surface.Classify(err).Final()):
		return err
	case err != nil:
		return s.giveUp(ctx, parent, round, "The children's work stops here: "+surface.Explain(err)+".")
	case m.Public && !round.Message.V.Public:
		// The files and the results may hold what was private.
		return s.giveUp(ctx, parent, round, sayOutsiders)
	case !served:
		return s.giveUp(ctx, parent, round, sayLostAccess)
	case round.State == store.RoundAsked:
		return s.start(ctx, parent, round, m)
	}
	return unlessOvertaken(ctx, parent.Claim, round, func(ctx context.Context, tx store.Owned) error {
		if err := tx.EndRound(ctx, round.TurnID, store.RoundReported); err != nil {
			return err
		}
		m.ID = store.ResultsID(round.TurnID)
		m.FollowUp = chat.FollowUp{Round: round.TurnID, Say: sayEnded}
		m.Text = "Your children have ended, and you have their results. People have seen only what you have passed on. " +
			"Do what is left to do, and then sum up the outcome, with the links to any pull requests."
		return followup.Submit(ctx, tx.Tx, s.Inbox, tx.ID, store.AnswerRequest{}, m)
	})
}

// unlessOvertaken writes only if the round is as it was read. A stop may have come since.
func unlessOvertaken(
	ctx context.Context, claim *store.Claim, read store.Round, write func(context.Context, store.Owned) error,
) error {
	return claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		now, err := tx.LockRound(ctx, read.TurnID)
		if err != nil || now.State != read.State {
			return err
		}
		return write(ctx, tx)
	})
}

func (s *Service) giveUp(ctx context.Context, parent Parent, round store.Round, why string) error {
	return unlessOvertaken(ctx, parent.Claim, round, func(ctx context.Context, tx store.Owned) error {
		if _, err := tx.Append(ctx, "", event.Reply{To: store.ResultsID(round.TurnID), Text: why}); err != nil {
			return err
		}
		if err := s.Outbox.Notice(ctx, tx.Tx, parent.App, round.Message.V, why); err != nil {
			return err
		}
		return s.stopRound(ctx, tx.Tx, round)
	})
}
