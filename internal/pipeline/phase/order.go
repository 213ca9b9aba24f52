package phase

import (
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// OrdersAgree reports whether one order of a thread's agents suits all the messages that are waiting for them.
func OrdersAgree(ranks []store.OpenRanksRow) bool {
	left := slices.Clone(ranks)
	for len(left) > 0 {
		first := map[chat.MessageID]int64{}
		for _, r := range left {
			if lowest, seen := first[r.MessageID]; !seen || r.Rank < lowest {
				first[r.MessageID] = r.Rank
			}
		}
		behind := map[chat.ConversationID]bool{}
		for _, r := range left {
			if r.Rank > first[r.MessageID] {
				behind[r.ConversationID] = true
			}
		}
		// Those who are behind nobody can answer, and so leave the line.
		before := len(left)
		left = slices.DeleteFunc(left, func(r store.OpenRanksRow) bool { return !behind[r.ConversationID] })
		if len(left) == before {
			return false
		}
	}
	return true
}
