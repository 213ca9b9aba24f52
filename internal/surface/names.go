package surface

import (
	"context"
	"strings"

	"parley/internal/domain/chat"
)

// maxNamed bounds the look-ups that one message can cause.
const maxNamed = 10

// NameMentions returns m's text with each mention as "@name". A person who cannot be looked up keeps their id.
func NameMentions(ctx context.Context, s Surface, m chat.Inbound) string {
	directory, ok := s.(Directory)
	if !ok {
		return m.Text
	}
	var pairs []string
	for _, id := range m.Mentions[:min(len(m.Mentions), maxNamed)] {
		if p, err := directory.Person(ctx, m.Address, chat.Person{ID: id}); err == nil && p.Name != "" {
			pairs = append(pairs, id.Mention(), "@"+p.Name)
		}
	}
	return strings.NewReplacer(pairs...).Replace(m.Text)
}
