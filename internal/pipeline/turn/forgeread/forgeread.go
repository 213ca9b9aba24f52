// Package forgeread reads pull requests and issues for an agent, in pieces of bounded size. It holds one of a forge's
// pages at a time, and whatever it cuts comes with the call that gives the rest.
package forgeread

import (
	"context"
	"io"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/forgetext"
)

// MaxPiece is the most text in a piece. Every runtime passes that much on to its model whole.
const MaxPiece = 24 << 10

// Forge is what is read of a surface.Forge.
type Forge interface {
	Search(ctx context.Context, repository string, q forge.Query, page int) (forge.Page[forge.Issue], error)
	Files(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.File], error)
	Comments(ctx context.Context, item forge.Item, page int) (forge.Page[forge.Comment], error)
	Reviews(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.Comment], error)
	LineComments(ctx context.Context, pull forge.Item, page int) (forge.Page[forge.Comment], error)
	Checks(ctx context.Context, repository, commit string) ([]forge.Check, error)
	Log(ctx context.Context, repository, checkID string, to io.Writer) error
}

// Reader reads one pull request or issue. Its methods fail as the forge does, and refuse a wrong argument.
type Reader struct {
	Forge  Forge
	Item   forge.Item
	Masker *secret.Masker
	// Shows reports whether the agent may see a comment.
	Shows func(context.Context, forge.Comment) bool
}

// Piece is what one call gives.
type Piece struct {
	// Text is masked. People wrote it, so the caller fences it.
	Text string
	// Notes say what is left out and how to get it. They hold nothing that people wrote.
	Notes []string
}

// line puts a name, a path or a title on one line.
func (r Reader) line(text string) string {
	return chat.Clip(chat.Visible(r.Masker.MaskInput(text)), 400)
}

func (r Reader) name(p chat.Person) string { return forgetext.Name(p.Shown(), r.Masker) }
