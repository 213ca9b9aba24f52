package turn

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// hasFiles reports whether the running turn has, or will have, attachments of its speaker's.
func (c *conversation) hasFiles(ctx context.Context) (bool, error) {
	kept, err := c.Store.ListFiles(ctx, c.row.ID, c.running.asked.Speaker, store.Now())
	return len(kept) > 0 || slices.ContainsFunc(c.running.inputs, func(in store.Input) bool { return len(in.Message.V.Files) > 0 }), err
}

func (c *conversation) clearFiles(of chat.TurnID) {
	if err := c.workspace.DropAttachments(context.Background(), of); err != nil {
		c.log.Error("cannot remove a turn's attachments", "err", err)
	}
}
