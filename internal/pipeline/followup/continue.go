package followup

import (
	"context"
	"slices"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/store"
)

// ContinueText is the message that a press of Continue stands for.
const ContinueText = "continue"

// ContinueID is that message's id. A turn has only one, so its button acts once.
func ContinueID(turn chat.TurnID) chat.MessageID { return chat.MessageID("continue-" + turn) }

// CanContinue reports whether a turn was cut short, and is still where its conversation stands.
func CanContinue(
	ctx context.Context, q *store.Queries, id chat.ConversationID, a agent.Agent, turn chat.TurnID,
) (bool, error) {
	c, err := q.GetConversation(ctx, id)
	if err != nil || EndsWithAnswer(c, a) {
		return false, err
	}
	last, err := q.LastTurns(ctx, id, 1)
	if err != nil || len(last) == 0 {
		return false, err
	}
	t := last[0]
	forgotten := t.FirstSeq <= c.FreshSeq
	if t.ID != turn || !t.Continuable() || t.Undone || forgotten {
		return false, nil
	}
	open, err := q.OpenInputs(ctx, id)
	if err != nil || slices.ContainsFunc(open, movesOn) {
		return false, err
	}
	// A press that was withdrawn before its turn began has used the button up all the same.
	_, err = q.GetInput(ctx, id, ContinueID(turn))
	if store.NotFound(err) {
		return true, nil
	}
	return false, err
}

// movesOn reports whether an input that is waiting will leave the last turn behind.
func movesOn(in store.Input) bool {
	kinds := []store.InputKind{store.InputMessage, store.InputForget, store.InputUndo, store.InputErase}
	return slices.Contains(kinds, in.Kind)
}
