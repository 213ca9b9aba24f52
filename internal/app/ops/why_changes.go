package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"parley/internal/domain/route"
	"parley/internal/store"
)

// sequel says what became of a message's edits, each outcome once, and gives the id of a bot that could be named.
func (s *Explainer) sequel(ctx context.Context, m store.Message) (string, error) {
	changes, err := s.Store.ChangesOf(ctx, m.App, m.Channel, m.MessageID)
	if err != nil {
		return "", err
	}
	var said []string
	if m.Reason == route.FromBot && m.Bot != "" {
		said = append(said, fmt.Sprintf("Its id is %s.", m.Bot))
	}
	for _, change := range changes {
		sentence := change.Reason.Sentence(s.Agents.Get().Handle(m.Agent))
		if change.Reason == route.Undecided {
			sentence = "A change to it is stored, and not yet dealt with."
		}
		if !slices.Contains(said, sentence) {
			said = append(said, sentence)
		}
	}
	return strings.Join(said, " "), nil
}
