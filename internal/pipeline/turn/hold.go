package turn

import (
	"context"

	"parley/internal/store"
)

// share posts a private turn's answer in the thread, at its speaker's word.
func (c *conversation) share(ctx context.Context, in store.Input) error {
	answer, err := c.Outlets.ReadAnswer(ctx, in.Request().(store.ShareRequest).Turn)
	if err != nil {
		return err
	}
	return c.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := c.Outlets.Share(ctx, tx, c.row.App, answer); err != nil {
			return err
		}
		return tx.SetInput(ctx, in.ID, store.InputTaken, "")
	})
}
