// Package grant opens a worker's gateway for each step of a turn, as far as that step needs it.
package grant

import (
	"context"
	"encoding/json"
	"errors"

	"parley/internal/gateway/git"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/people/login"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/control"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/hosts"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turn/tool"
	"parley/internal/workspace"
	"parley/internal/workspace/worker"
)

// Grants gives one turn's grants, on the turn's goroutine. A grant's callbacks run on the gateway's goroutines.
type Grants struct {
	Control   *control.Turn
	Audience  *audience.Audience
	Workspace workspace.Workspace
	Repos     func() *repos.Repos
	Approvals *approval.Approvals
	Allowed   *hosts.Allowed
	Refusals  *hosts.Refusals
	Tools     *tool.Toolbox
	Router    *outage.Router
	Meter     *meter.Meter
	Journal   *journal.Journal

	// revokeAgent is nil until the agent has had its first grant.
	revokeAgent func()
}

// ToParley opens the gateway for one of Parley's own steps.
func (g *Grants) ToParley(ctx context.Context) (revoke func()) {
	return g.Workspace.Worker().Grant(g.own(ctx))
}

// ToPrepare opens the gateway for the checkouts, the owner's scripts and the services.
func (g *Grants) ToPrepare(ctx context.Context, refreshed []git.Refresh) (revoke func()) {
	w := g.Workspace.Worker()
	g.Journal.Hide(w.Token)
	g.Allowed.Follow(ctx, w, g.Audience)
	grant := g.own(ctx)
	if g.revokeAgent != nil {
		// The agent has been at work, so the scripts and the services may carry what it knows.
		grant = g.guarded(ctx)
	}
	grant.Git.Refreshed = refreshed
	return w.Grant(grant)
}

// ToAgent opens the gateway for the agent, until RevokeAgent. The checkouts' histories are fetched meanwhile.
func (g *Grants) ToAgent(ctx context.Context) {
	w, payer := g.Workspace.Worker(), g.Router.ProgramPayer()
	g.Journal.Hide(w.Token, payer.APIKey)
	grant := g.guarded(ctx)
	grant.Tools = g.callTool
	if payer.Kind == login.Key {
		grant.Model = g.model(ctx, payer)
	}
	g.revokeAgent = w.Grant(grant)
	g.Repos().CompleteHistories(ctx, g.Control.Beside)
}

// RevokeAgent ends the last grant of ToAgent. It is safe to repeat.
func (g *Grants) RevokeAgent() { g.revokeAgent() }

// own is for Parley's own steps and the owner's script. They carry nothing of the speaker's, so they reach every
// allowed host, and neither the model nor a tool.
func (g *Grants) own(ctx context.Context) worker.Grant {
	return worker.Grant{
		Git:        g.Repos().Grant(),
		PermitHost: func(context.Context, string) error { return nil },
		Refused:    g.Refusals.Namer(ctx),
		Panicked:   g.Control.Crash,
	}
}

// guarded is own for programs that may carry something of the speaker's. A held turn asks before each host.
func (g *Grants) guarded(ctx context.Context) worker.Grant {
	grant := g.own(ctx)
	grant.PermitHost = g.Approvals.ClearHost
	grant.Git = g.Repos().AgentGrant()
	return grant
}

func (g *Grants) model(ctx context.Context, payer login.Payer) *model.Grant {
	return &model.Grant{
		Login:  payer.Login,
		Router: g.Router,
		Admit: func(call context.Context) error {
			call, cancel := async.Within(call, ctx)
			defer cancel()
			return g.Meter.Admit(call)
		},
		Search: g.clearSearch,
		Meter:  func(call model.Call) { g.Meter.Charge(ctx, call) },
	}
}

// clearSearch may wait for a person.
func (g *Grants) clearSearch(ctx context.Context, commands json.RawMessage) error {
	defer g.Control.Waits.Begin()()
	ctx, cancel := async.Within(ctx, g.Control.Context())
	defer cancel()
	return g.Approvals.ClearSearch(ctx, commands)
}

// callTool catches a panic, since the MCP server's goroutines do not.
func (g *Grants) callTool(
	ctx context.Context, t tools.Tool, arguments json.RawMessage,
) (result tools.Result, err error) {
	defer g.Control.Waits.Begin()()
	ctx, cancel := async.Within(ctx, g.Control.Context())
	defer cancel()
	if crash := panics.Run(func() { result, err = g.Tools.Call(ctx, t, arguments) }); crash != nil {
		g.Control.Crash(crash)
		return tools.Result{}, errors.New(ending.Broken.Say)
	}
	return result, err
}
