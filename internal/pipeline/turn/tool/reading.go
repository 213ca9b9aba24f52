package tool

import (
	"context"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/forgeread"
	"parley/internal/surface"
)

// readFor bounds one reading call, which may download a long log.
const readFor = 3 * time.Minute

func (e Env) reader(it item) forgeread.Reader {
	shows := func(context.Context, forge.Comment) bool { return true }
	if e.Spec.Audience.Thread() == audience.World {
		shows = e.servedOnly(it.host)
	}
	return forgeread.Reader{Forge: it.host, Item: it.Item, Masker: e.TurnMasker(), Shows: shows}
}

// servedOnly shows the comments that a prompt has where outsiders can write: the app's own, and those of people whom
// the agent is known to answer.
func (e Env) servedOnly(host surface.ForgeApp) func(context.Context, forge.Comment) bool {
	served := map[chat.PersonID]bool{}
	return func(ctx context.Context, c forge.Comment) bool {
		if _, known := served[c.Author.ID]; !known {
			served[c.Author.ID] = e.serves(ctx, host, c)
		}
		return served[c.Author.ID]
	}
}

func (e Env) serves(ctx context.Context, host surface.ForgeApp, c forge.Comment) bool {
	if self, err := e.Store.GetApp(ctx, host.ID); err == nil && self.Person == c.Author.ID {
		return true
	}
	return e.Accounts.AdmitsAuthor(ctx, e.Store.Queries, e.Spec.Agent.Allow, host.App, c.Address, c.Author)
}

// readPiece makes a read, and fences what it gives.
func (e Env) readPiece(ctx context.Context, read func(context.Context) (forgeread.Piece, error)) (tools.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, readFor)
	defer cancel()
	var piece forgeread.Piece
	err := surface.TryBriefly(ctx, func() (err error) {
		piece, err = read(ctx)
		return err
	})
	if err != nil {
		return tools.Result{}, e.notRead(err)
	}
	return tools.Text(prompt.FromForge(piece.Text, piece.Notes...)), nil
}
