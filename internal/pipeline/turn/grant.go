package turn

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"

	"parley/internal/domain/event"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/people/login"
	"parley/internal/workspace/worker"
)

// ownGrant opens the gateway for Parley's own steps and the owner's script. They carry nothing of the speaker's, so
// they reach every allowed host, and neither the model nor a tool. A grant's callbacks run on the gateway's goroutines.
func (r *run) ownGrant(ctx context.Context) worker.Grant {
	var named atomic.Int32
	return worker.Grant{
		Git:        r.repos().Grant(),
		PermitHost: func(context.Context, string) error { return nil },
		Refused:    func(host string) { r.nameRefusedHost(ctx, host, &named) },
		Panicked:   r.crash,
	}
}

// guardedGrant is ownGrant for programs that may carry something of the speaker's. A held turn asks before each host.
func (r *run) guardedGrant(ctx context.Context) worker.Grant {
	grant := r.ownGrant(ctx)
	grant.PermitHost = r.approvals.ClearHost
	grant.Git = r.repos().AgentGrant()
	return grant
}

// agentGrant opens the gateway for the agent.
func (r *run) agentGrant(ctx context.Context) worker.Grant {
	grant := r.guardedGrant(ctx)
	grant.Tools = r.callTool
	if r.spec.Payer.Kind == login.Key {
		grant.Model = &model.Grant{
			Login:  r.spec.Payer.Login,
			Router: r.router,
			Admit: func(call context.Context) error {
				call, cancel := async.Within(call, ctx)
				defer cancel()
				return r.meter.Admit(call)
			},
			Search: r.clearSearch,
			Meter:  func(call model.Call) { r.meter.Charge(ctx, call) },
		}
	}
	return grant
}

// callTool catches a panic, since the MCP server's goroutines do not.
func (r *run) callTool(ctx context.Context, t tools.Tool, arguments json.RawMessage) (result tools.Result, err error) {
	defer r.turn.waits.Begin()()
	ctx, cancel := async.Within(ctx, r.turn.ctx)
	defer cancel()
	if crash := panics.Run(func() { result, err = r.tools.Call(ctx, t, arguments) }); crash != nil {
		r.crash(crash)
		return tools.Result{}, errors.New(Broken.Say)
	}
	return result, err
}

// meteredTurn implements meter.Turn.
type meteredTurn struct{ run *run }

func (m meteredTurn) End(how event.TurnEnded) { m.run.turn.End(Ending(how)) }
func (m meteredTurn) Payer() login.Payer      { return m.run.router.Payer() }
func (m meteredTurn) Crash(err error)         { m.run.crash(err) }
func (m meteredTurn) Ending() bool            { return m.run.turn.IsEnding() }

func (m meteredTurn) MarkReached(ctx context.Context) error { return m.run.journal.MarkReached(ctx) }
