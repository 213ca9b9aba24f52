package turn

import (
	"context"
	"log/slog"

	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
)

// Wake gives a session with no worker its files, a sandbox and its services, for visitors. No agent's program runs and
// nobody pays. request has the conversation's last message, which says what the thread may have.
func (s *Starter) Wake(
	ctx context.Context, request turnspec.Request, claim *store.Claim, woken *session.Session, log *slog.Logger,
) error {
	seenBy := s.Outlets.For(audience.Turn{
		Conversation: request.Conversation, Claim: claim, Surface: request.Surface, Message: request.Message(), Log: log,
	})
	spec, err := s.Specs.ResolveVisit(ctx, request, seenBy)
	if err != nil {
		return err
	}
	repositories := &repos.Repos{
		Spec: spec, Guard: s.Specs.Guard(spec), Access: woken.Git(), Mirrors: s.Mirrors,
		Store: s.Store.Queries, Claim: claim, Log: log,
	}
	preparer := &prepare.Preparer{
		Spec: spec, Environments: s.Environments, Repos: func() *repos.Repos { return repositories }, Log: log,
	}
	return woken.Wake(ctx, preparer, s.Agents)
}
