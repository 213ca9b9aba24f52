package audience

import (
	"context"

	"parley/internal/pipeline/children"
	"parley/internal/store"
)

// StartChildren asks for children, which start when the turn has ended. They are seen by the turn's thread, so a held
// turn can have none, whatever its speaker consents to. The error may be a children.Refusal.
func (a *Audience) StartChildren(ctx context.Context, pass Pass, tasks []children.Task) error {
	if err := a.check(pass); err != nil {
		return err
	}
	if a.Held() {
		return ErrHeldParent
	}
	return a.turn.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return a.outlets.Children.Ask(ctx, tx, a.turn.ID, a.turn.Message, tasks)
	})
}

// ErrHeldParent refuses children to a held turn.
const ErrHeldParent children.Refusal = "only the speaker can see this turn, and the whole thread would see its " +
	"children; do the work yourself"
