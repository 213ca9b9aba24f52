package turn

import (
	"context"
	"log/slog"

	"parley/internal/people/login"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turnspec"
	"parley/internal/pipeline/visit"
	"parley/internal/store"
	"parley/internal/workspace/worker"
)

// Wake gives a session with no worker its files, a sandbox and its services, for visitors. No agent's program runs and
// nobody pays. request has the conversation's last message, which says what the thread may have.
func (s *Starter) Wake(
	ctx context.Context, request turnspec.Request, claim *store.Claim, session *Session, log *slog.Logger,
) error {
	seenBy := s.Outlets.For(audience.Turn{
		Conversation: request.Conversation, Claim: claim, Surface: request.Surface, Message: request.Message(), Log: log,
	})
	spec, err := s.Specs.ResolveVisit(ctx, request, seenBy)
	if err != nil {
		return err
	}
	opened, err := session.workspace.Open(ctx)
	if err != nil {
		return err
	}
	if opened.Empty {
		return visit.ErrNoFiles
	}
	repositories := &repos.Repos{
		Spec: spec, Guard: s.Specs.Guard(spec), Access: session.git, Mirrors: s.Mirrors,
		Store: s.Store.Queries, Claim: claim, Log: log,
	}
	preparer := &prepare.Preparer{
		Spec: spec, Environments: s.Environments, Repos: func() *repos.Repos { return repositories }, Log: log,
	}
	plan := preparer.Plan(ctx, prepare.Look{Afresh: session.restarted})
	root, err := s.Environments.Root(ctx, plan, func() func(string) { return func(string) {} })
	if err != nil {
		return err
	}
	started, err := session.workspace.StartWorker(ctx, worker.Spec{
		Agent: spec.Agent, Agents: s.Specs.Agents, Servers: spec.Servers, Root: root.Root, Env: plan.Recipe.Env,
	})
	if err != nil {
		return err
	}
	session.plan = plan
	session.restarted = false
	session.startedFor = launchKey{subject: subjectOf(spec)}
	session.onlyVisited = true
	session.followHosts(ctx, s.Store, seenBy)
	// A service that fails does not keep out the visitor, who may have come to mend it. The next turn reports it.
	started.Services.Ensure(ctx, plan.Recipe.Services)
	return ctx.Err()
}

// suitsVisitedWorker reports whether the turn's agent can start in a sandbox that was woken for visitors, so that
// their terminals and previews go on.
func (r *run) suitsVisitedWorker(emptyTree bool) bool {
	s := r.session
	return s.onlyVisited && !emptyTree && r.spec.Payer.Kind != login.Plan && r.spec.Connections() == "" &&
		s.startedFor.subject == subjectOf(r.spec)
}
