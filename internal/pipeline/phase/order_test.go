package phase

import (
	"fmt"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

func TestPOST1OrdersAgreeUnlessTheyGoRound(t *testing.T) {
	for _, c := range []struct {
		// Each message has its agents in order, a letter for each.
		messages []string
		want     bool
	}{
		{nil, true},
		{[]string{"abc", "abc"}, true},
		{[]string{"bc", "ab", "ac"}, true},
		{[]string{"ab", "ba"}, false},
		{[]string{"dab", "bc", "ca"}, false},
	} {
		var ranks []store.OpenRanksRow
		for i, agents := range c.messages {
			for place, agent := range agents {
				ranks = append(ranks, store.OpenRanksRow{
					MessageID: chat.MessageID(fmt.Sprint(i)), ConversationID: chat.ConversationID(agent), Rank: int64(place + 1),
				})
			}
		}
		if got := OrdersAgree(ranks); got != c.want {
			t.Errorf("%v gave %t", c.messages, got)
		}
	}
}
