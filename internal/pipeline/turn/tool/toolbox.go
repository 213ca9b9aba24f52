package tool

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync/atomic"

	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/gateway/tools"
	"parley/internal/lib/secret"
	"parley/internal/people/account"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/workspace"
)

// Env is all that a tool can reach. Whatever it sends to people goes through Spec.Audience.
type Env struct {
	Spec      turnspec.Spec
	Guard     *turnspec.Guard
	Approvals *approval.Approvals
	Workspace workspace.Workspace
	Store     *store.Store
	Accounts  account.Registry
	// Additions adds a repository to the thread, and CheckOut puts it in the working tree.
	Additions *repos.Additions
	CheckOut  repos.CheckOut
	// EndSoon gives the agent a last moment to finish its answer, and then ends the turn.
	EndSoon func()
	// Masker hides the installation's secrets, and TurnMasker also the turn's own.
	Masker     *secret.Masker
	TurnMasker func() *secret.Masker
	Log        *slog.Logger

	// attached counts the files that go with the answer.
	attached *atomic.Int32
	// proposed counts the notes that the speaker has been offered.
	proposed *atomic.Int32
}

// Toolbox runs one turn's tool calls, which come on the gateway's goroutines.
type Toolbox struct{ env Env }

// New returns the tools of one turn.
func New(env Env) *Toolbox {
	env.attached = new(atomic.Int32)
	env.proposed = new(atomic.Int32)
	return &Toolbox{env: env}
}

// Permitted lists Parley's own tools and then the servers', less those that the policy denies.
func (b *Toolbox) Permitted(fromServers []tools.Tool) (all []tools.Tool) {
	rules := b.env.Spec.Agent.Policy
	for _, t := range own {
		offered := t.Offered == nil || t.Offered(b.env.Spec, b.env.Guard)
		if offered && rules.Decide(t.Name, t.Usual).Action != policy.Deny {
			all = append(all, t.forAgent())
		}
	}
	for _, t := range fromServers {
		if rules.Decide(t.FullName(), policy.Allow).Action != policy.Deny {
			all = append(all, b.forAgent(t))
		}
	}
	return all
}

// prepared is a call that is ready to be put to the policy.
type prepared struct {
	approval.Call
	// unasked is true if the policy can only deny it.
	unasked bool
	run     func(approval.Cleared) (tools.Result, error)
}

// Call takes a call past the policy and the audience, and makes it. The text of an error goes to the agent.
func (b *Toolbox) Call(ctx context.Context, t tools.Tool, arguments json.RawMessage) (tools.Result, error) {
	request := approval.Call{Tool: t.FullName(), Does: t.Description, Arguments: arguments}
	// A call whose schema cannot be read can still be approved, but not edited.
	if schema, err := form.Read(string(t.Schema)); err == nil {
		request.Schema = schema
	}
	prepare := b.prepareOwn
	if t.Server != "" {
		prepare = b.prepareRemote
	}
	p, err := prepare(ctx, t, request)
	if err != nil {
		return tools.Result{}, err
	}
	cleared, err := b.clear(ctx, p)
	if err != nil {
		return tools.Result{}, err
	}
	result, err := p.run(cleared)
	if err != nil {
		result = tools.Text(err.Error())
		result.Failed = true
	}
	if cleared.Edit != "" {
		result = result.After(cleared.Edit)
	}
	return result.ForModel(b.masker()), nil
}

// masker also hides the tokens that the servers have been sent so far.
func (b *Toolbox) masker() *secret.Masker {
	return b.env.Masker.With(b.env.Workspace.Worker().Credentials()...)
}

func (b *Toolbox) clear(ctx context.Context, p prepared) (approval.Cleared, error) {
	if p.unasked {
		return approval.Cleared{Arguments: p.Arguments}, b.env.Approvals.Denial(p.Tool, p.Usual)
	}
	return b.env.Approvals.Clear(ctx, p.Call)
}

func (b *Toolbox) prepareOwn(ctx context.Context, t tools.Tool, request approval.Call) (prepared, error) {
	found := own[slices.IndexFunc(own, func(o ownTool) bool { return o.Name == t.Name })]
	request.Usual = found.Usual
	request.StaysInside = found.StaysInside
	request.Targets, request.Lasting = lasting[t.Name]
	if err := request.Schema.Check(request.Arguments); err != nil {
		return prepared{}, err
	}
	if err := checkNames(t.Name, request.Schema, request.Arguments); err != nil {
		return prepared{}, err
	}
	if found.Examine != nil {
		if err := found.Examine(ctx, b.env, &request); err != nil {
			return prepared{}, err
		}
	}
	run := func(cleared approval.Cleared) (tools.Result, error) {
		return found.run(ctx, call{Env: b.env, Pass: cleared.Pass}, cleared.Arguments)
	}
	return prepared{Call: request, unasked: found.AsksPeople, run: run}, nil
}
