package audience

import (
	"context"

	"parley/internal/store"
)

// announceFollowUp tells the thread what has begun a turn that nobody asked for. A turn that is retried says nothing.
func (a *Audience) announceFollowUp(ctx context.Context, tx store.Owned) error {
	m := a.turn.Message
	// The children's own message shows that they have ended, and the root of a run's thread says what began it.
	if !m.IsFollowUp() || m.FollowUp.Round != "" || m.Root {
		return nil
	}
	first, err := tx.Tell(ctx, tx.ID, string(m.ID))
	if err != nil || first == 0 {
		return err
	}
	return a.outlets.Outbox.Preface(ctx, tx.Tx, a.turn.Conversation.App, m, m.FollowUp.Say)
}
