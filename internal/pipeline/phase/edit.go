package phase

import (
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// DecideEdit says what an edit does to the input that its post became. running is empty unless a turn is under way.
func DecideEdit(edit chat.Inbound, post store.Input, running chat.TurnID) route.Reason {
	was := post.Message.V
	sameFile := func(a, b chat.File) bool { return a.Name == b.Name && a.Size == b.Size }
	switch {
	case post.IsDeleted():
		return route.EditOutdated
	case edit.Text == was.Text && slices.EqualFunc(edit.Files, was.Files, sameFile):
		return route.EditUnchanged
	case post.IsOpen():
		return route.EditWhileWaits
	case running != "" && post.TurnID == running:
		return route.EditWhileRuns
	default:
		return route.EditAfterTurn
	}
}
