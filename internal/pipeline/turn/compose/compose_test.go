package compose

import (
	"context"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
)

func TestLIFE10ASourceIsSkippedInAThreadWithMoreReadersThanItAllows(t *testing.T) {
	private := audience.Turn{Conversation: store.Conversation{Private: true}}
	open, public := audience.Turn{}, audience.Turn{Message: chat.Inbound{Public: true}}
	for i, row := range []struct {
		thread audience.Turn
		widest audience.Scope
		runs   bool
	}{
		{private, audience.Speaker, false},
		{private, audience.Members, true},
		{open, audience.Members, false},
		{open, audience.Team, true},
		{public, audience.Team, false},
		{public, audience.World, true},
	} {
		ran := false
		notes := source{widest: row.widest, add: func(context.Context, Turn, *Draft) error {
			ran = true
			return nil
		}}
		turn := Turn{Spec: turnspec.Spec{Audience: new(audience.Outlets).For(row.thread)}}
		if _, err := write(t.Context(), turn, []source{notes}); err != nil || ran != row.runs {
			t.Errorf("row %d: it ran: %v, with %v", i, ran, err)
		}
	}
}
