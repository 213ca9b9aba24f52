package account

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
	"parley/internal/surface"
)

// AdmitsAuthor is Admits for the author of a post that was read back. Someone who cannot be looked up is no member.
func (r Registry) AdmitsAuthor(
	ctx context.Context, q *store.Queries, allow route.Allow, app surface.App, in chat.Address, author chat.Person,
) bool {
	if directory, ok := app.Surface.(surface.Directory); ok {
		author, _ = directory.Person(ctx, in, author)
	}
	admitted, _ := r.Admits(ctx, q, allow, author, app.On)
	return admitted
}
