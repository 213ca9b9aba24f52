package children

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
)

const sayNoSummary = "The children were stopped, so there is no summary."

// Stop stops all that a parent's children are doing or waiting to do, wherever they are, and gives their results no
// turn. by is the message that asks for that. Stop reports whether there was anything to stop.
func (s *Service) Stop(ctx context.Context, claim *store.Claim, parent chat.ConversationID, by chat.Inbound) (
	stopped bool, _ error,
) {
	last, err := lastRound(ctx, s.Store.Queries, parent)
	if err != nil || last.TurnID == "" {
		return false, err
	}
	if by.Late && by.SentAt.Before(last.CreatedAt.Time) {
		// The stop was meant for something earlier.
		return false, nil
	}
	err = claim.Write(ctx, func(ctx context.Context, tx store.Owned) (err error) {
		stopped, err = s.stop(ctx, tx, last.TurnID, by.Sender)
		return err
	})
	return stopped, err
}

func (s *Service) stop(ctx context.Context, tx store.Owned, last chat.TurnID, by chat.Person) (stopped bool, _ error) {
	round, err := tx.LockRound(ctx, last)
	if store.NotFound(err) {
		// Its turn has just ended in private.
		return false, nil
	}
	if err != nil {
		return false, err
	}
	results, err := tx.GetInput(ctx, tx.ID, store.ResultsID(last))
	if err != nil && !store.NotFound(err) {
		return false, err
	}
	if round.IsOpen() || results.IsOpen() {
		if err := s.stopRound(ctx, tx.Tx, round); err != nil {
			return false, err
		}
		// Whoever waits for the summary learns that none will come.
		if _, err := tx.Append(ctx, "", event.Reply{To: store.ResultsID(last), Text: sayNoSummary}); err != nil {
			return false, err
		}
	}
	// A child of any round may be at work on its pull request.
	busy, err := tx.BusyChildren(ctx, tx.ID)
	if err != nil {
		return false, err
	}
	return round.IsOpen() || len(busy) > 0, followup.PassOn(ctx, tx.Tx, s.Inbox, busy, store.StopRequest{}, by)
}

// stopRound leaves it to each child that has begun to report its own end.
func (s *Service) stopRound(ctx context.Context, tx *store.Tx, round store.Round) error {
	if err := tx.EndRound(ctx, round.TurnID, store.RoundStopped); err != nil {
		return err
	}
	return endUnbegun(ctx, tx, round, store.ChildStopped, "It was not started.")
}

// endUnbegun ends the children that have no conversation yet.
func endUnbegun(ctx context.Context, tx *store.Tx, round store.Round, how store.ChildState, result string) error {
	all, err := tx.ChildrenOfRound(ctx, round.TurnID)
	if err != nil {
		return err
	}
	for _, child := range all {
		if child.ConversationID != "" || !child.AtWork() {
			continue
		}
		child.State, child.Result = how, result
		if err := tx.SaveChild(ctx, child); err != nil {
			return err
		}
	}
	return nil
}

// Unwanted reports whether a task, or the turn for a round's results, has been stopped before it began.
func (s *Service) Unwanted(ctx context.Context, m chat.Inbound) (bool, error) {
	if m.FollowUp.Round == "" {
		return false, nil
	}
	round, err := s.Store.GetRound(ctx, m.FollowUp.Round)
	if store.NotFound(err) {
		return true, nil
	}
	return round.State == store.RoundStopped, err
}

// Erase belongs in the transaction that erases a conversation. A parent takes its children with it. A child takes its
// task and its result, and counts as ended.
func (s *Service) Erase(ctx context.Context, tx store.Owned, by chat.Person) error {
	child, err := tx.GetChild(ctx, tx.ID)
	if err == nil {
		return s.eraseChild(ctx, tx.Tx, child)
	}
	if !store.NotFound(err) {
		return err
	}
	all, err := tx.ChildIDs(ctx, tx.ID)
	if err != nil {
		return err
	}
	return followup.PassOn(ctx, tx.Tx, s.Inbox, all, store.EraseRequest{}, by)
}

func (s *Service) eraseChild(ctx context.Context, tx *store.Tx, child store.Child) error {
	if child.AtWork() {
		child.State = store.ChildStopped
	}
	child.ConversationID, child.Task = "", ""
	return s.record(ctx, tx, child, standing{state: child.State, result: "It was erased."})
}
