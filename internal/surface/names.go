package surface

import (
	"context"
	"strings"

	"parley/internal/domain/chat"
)

// maxNamed bounds the look-ups that one message can cause.
const maxNamed = 10

// Namer has messages that refer by id to more than people, such as to channels.
type Namer interface {
	// NameReferences returns m's text with the names that its thread may see. It makes no call for a text without any.
	NameReferences(ctx context.Context, m chat.Inbound) string
}

// Previewer has previews that need a look-up: of other threads, which are omissions until it is known who may see them,
// and of files that a delivery names only by id.
type Previewer interface {
	// AddPreviews adds those that the thread of m may see. It makes no call for a message without any.
	AddPreviews(ctx context.Context, m *chat.Inbound) error
}

// NameMentions returns m's text with each mention as "@name", and with a Namer's names. What cannot be looked up keeps
// its id.
func NameMentions(ctx context.Context, s Surface, m chat.Inbound) string {
	if namer, ok := s.(Namer); ok {
		m.Text = namer.NameReferences(ctx, m)
	}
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
