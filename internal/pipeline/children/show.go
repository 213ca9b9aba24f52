package children

import (
	"context"
	"fmt"
	"slices"

	"parley/internal/domain/money"
	"parley/internal/pipeline/deliver"
	"parley/internal/store"
)

// showFirst marks a round as running, and posts its message.
func (s *Service) showFirst(ctx context.Context, tx *store.Tx, round store.Round) error {
	if err := tx.ShowRound(ctx, round.TurnID); err != nil {
		return err
	}
	round.State = store.RoundRunning
	return s.show(ctx, tx, round, true)
}

// show brings the round's one message and the parent's page up to date. After the last child it wakes the parent.
func (s *Service) show(ctx context.Context, tx *store.Tx, round store.Round, first bool) error {
	parent, err := tx.GetConversation(ctx, round.ConversationID)
	if err != nil {
		return err
	}
	all, err := tx.ChildrenOfRound(ctx, round.TurnID)
	if err != nil {
		return err
	}
	ended := !slices.ContainsFunc(all, store.Child.AtWork)
	if ended && round.IsOpen() {
		s.Conversations.NotifyAfter(tx, string(parent.ID))
	}
	s.Store.NotifyWatchers(tx, parent.ID)

	list := deliver.KeptList{Key: string(round.TurnID), Milestone: first || ended}
	// As under an answer, outsiders are shown no spend.
	showsSpend := !round.Message.V.Public
	var total money.Money
	for _, child := range all {
		row := deliver.KeptRow{Name: child.Name, Conversation: child.ConversationID, Status: string(child.State)}
		if showsSpend && !child.AtWork() {
			spent, err := tx.ChildSpend(ctx, parent.ID, child.ConversationID)
			if err != nil {
				return err
			}
			total += money.Money(spent)
			row.Status = withSpend(row.Status, money.Money(spent))
		}
		list.Rows = append(list.Rows, row)
	}
	list.Heading = heading(all, total)
	return s.Outbox.KeepList(ctx, tx, parent.App, round.Message.V, list)
}

func heading(all []store.Child, spent money.Money) string {
	ended := len(slices.DeleteFunc(slices.Clone(all), store.Child.AtWork))
	text := fmt.Sprintf("Children: %d of %d ended", ended, len(all))
	if ended < len(all) {
		return text
	}
	return withSpend(text, spent)
}

func withSpend(text string, spent money.Money) string {
	if spent == 0 {
		return text
	}
	return text + " · " + spent.String()
}
