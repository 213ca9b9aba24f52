package forgeread

import (
	"context"

	"parley/internal/domain/forge"
)

// maxFound is the most text in one piece of a search, of which the agent seldom needs more than the first lines.
const maxFound = 6 << 10

// Search lists what fits a query in the repository of r.Item, one on each line.
func (r Reader) Search(ctx context.Context, q forge.Query, from string) (Piece, error) {
	found := pages[forge.Issue](func(ctx context.Context, page int) (forge.Page[forge.Issue], error) {
		return r.Forge.Search(ctx, r.Item.Repository, q, page)
	})
	lines := found.written(func(_ context.Context, issue forge.Issue) string { return r.itemLine(issue) })
	return pieceOf(ctx, maxFound, from, "Nothing fits.", lines)
}
