package store

import (
	"context"

	"parley/internal/domain/chat"
)

// Remembered is watched in place of a conversation, for any remembered approval that comes or goes.
const Remembered chat.ConversationID = "remembered"

// RememberedApprovals lists what has been allowed for a conversation. Calls, hosts, lists and revocations all go by it.
func (q *Queries) RememberedApprovals(ctx context.Context, id chat.ConversationID) ([]RememberedApproval, error) {
	return q.OwnRememberedApprovals(ctx, id)
}
