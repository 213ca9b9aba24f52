package phase

import (
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// DecideEdit says what an edit does to the input that its post became. t is zero unless a turn is under way.
func DecideEdit(edit chat.Inbound, post store.Input, t Turn) route.Reason {
	switch {
	case post.IsDeleted():
		return route.EditOutdated
	case edit.SameContent(post.Message.V):
		return route.EditUnchanged
	case post.IsOpen():
		return route.EditWhileWaits
	case t.ID == "" || post.TurnID != t.ID:
		return route.EditAfterTurn
	case !t.isOpenTo(edit.Sender.ID):
		// Someone who could not have steered the turn may still have answered its question.
		return route.EditOfOthersTurn
	default:
		return route.EditWhileRuns
	}
}
