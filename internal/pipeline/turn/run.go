package turn

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"parley/internal/domain/event"
	"parley/internal/gateway/git"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/people/login"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turn/tool"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/workspace"
)

// run is a turn's own goroutine.
type run struct {
	shared   *Starter
	order    Order
	turn     *Turn
	firstSeq int64
	session  *Session
	journal  *journal.Journal
	log      *slog.Logger

	// These are set once the spec has been worked out.
	spec      turnspec.Spec
	guard     *turnspec.Guard
	meter     *meter.Meter
	router    *outage.Router
	approvals *approval.Approvals
	additions *repos.Additions
	tools     *tool.Toolbox
	preparer  *prepare.Preparer

	// memory is the conversation's row, as it stands after the working tree was opened.
	memory store.Conversation
	// steers is nil once the agent takes no more. unread holds those that it has not had yet, oldest first.
	steers <-chan store.Input
	unread []store.Input
	// leaving is ready once the agent has said that it will look again later.
	leaving chan struct{}
	// draft is the turn's prompt, and revoke ends the agent's grant. Both are set while the agent is at work.
	draft  *compose.Draft
	revoke func()
	// followed is true if the turn began by bringing the tree to what people had pushed.
	followed bool
	// tasks run beside the turn, which waits for them before it ends.
	tasks sync.WaitGroup
	// nextSpare is nil unless a spare is to be started for the next new thread like this one.
	nextSpare *workspace.Spare
}

// run returns once the turn's ending is stored.
func (r *run) run(ctx context.Context) error {
	var result outcome
	if crash := panics.Run(func() { result = r.work(ctx) }); crash != nil {
		result = outcome{Broken, crash}
		// The worker may be half started, or in the middle of a prompt.
		r.turn.End(Broken)
		r.session.Stop(ctx)
	}
	how := r.explainOverrun(ctx, result.ending)
	r.turn.End(how)
	r.tasks.Wait()
	if r.turn.audience.Private() {
		r.session.Stop(ctx)
	}
	if result.cause != nil {
		r.log.Error("turn failed", "err", result.cause)
	}
	if err := r.session.workspace.DropAttachments(ctx, r.order.Request.ID); err != nil {
		r.log.Error("cannot remove a turn's attachments", "err", err)
	}
	if r.spec.Payer.Kind == login.Plan {
		// A plan's login is open for as long as the worker runs, and another thread may be waiting for it.
		defer r.session.Stop(ctx)
	}
	changes := r.changesState(how)
	if err := r.finish(ctx, how, changes); err != nil {
		return fmt.Errorf("end turn %s: %w", r.order.Request.ID, err)
	}
	if changes == store.ChangesDue {
		r.lookAtChanges(ctx)
	}
	r.log.Info("turn ended", "agent", r.order.Request.Agent.ID, "ending", how.Ending)
	if r.nextSpare != nil && how == answered {
		r.session.workspace.PrepareSpare(*r.nextSpare)
	}
	return nil
}

// work takes the turn from its spec to the agent's last word.
func (r *run) work(ctx context.Context) outcome {
	if err := r.resolve(ctx); err != nil {
		return failureUnlessCut(ctx, Broken, err)
	}
	empty, err := r.openFiles(ctx)
	if err != nil {
		return failureUnlessCut(ctx, Broken, err)
	}
	started, err := r.ensureAgent(ctx, empty)
	if err != nil {
		return failureUnlessCut(ctx, noStart, err)
	}
	r.journal.Hide(r.session.workspace.Worker().Token, r.spec.Payer.APIKey)
	draft, err := r.compose(ctx, started)
	if err != nil {
		return failureUnlessCut(ctx, Broken, err)
	}
	r.journal.OnReached(draft.MarkTold)
	if r.spec.Payer.Kind == login.Plan {
		// No gateway will see a plan's first call.
		err = r.journal.MarkReached(ctx)
	}
	if err != nil || ctx.Err() != nil {
		return failureUnlessCut(ctx, Broken, err)
	}
	return r.converse(ctx, draft)
}

// resolve works out the spec, and makes the parts that depend on it.
func (r *run) resolve(ctx context.Context) error {
	spec, err := r.shared.Specs.Resolve(ctx, r.order.Request, r.turn.audience)
	if err != nil {
		return err
	}
	r.spec = spec
	r.route(ctx)
	r.guard = r.shared.Specs.Guard(spec)
	r.meter = meter.New(meter.Options{
		Turn: meteredTurn{r}, Spec: spec, Guard: r.guard,
		Store: r.shared.Store.Queries, Claim: r.order.Claim, Prices: r.shared.Prices, Log: r.log,
	})
	r.approvals = approval.New(approval.Options{
		Turn: ctx, Spec: spec, Guard: r.guard, Waits: r.turn.waits,
		Store: r.shared.Store, Masker: r.journal.Masker, Log: r.log,
	})
	if err := repos.RenameHistory(ctx, spec, r.order.Claim); err != nil {
		return err
	}
	r.additions = repos.NewAdditions(spec, r.guard, r.order.Claim, r.session.workspace)
	if err := r.announceRepos(ctx); err != nil {
		return err
	}
	r.preparer = &prepare.Preparer{
		Spec: spec, Environments: r.shared.Environments, Workspace: r.session.workspace, Repos: r.repos,
		Journal: r.journal, Log: r.log,
	}
	r.tools = tool.New(tool.Env{
		Spec: spec, Guard: r.guard, Approvals: r.approvals, Workspace: r.session.workspace,
		Additions: r.additions, CheckOut: r.thenProject(r.thenHistory(r.preparer.Add)),
		Store: r.shared.Store, Accounts: r.shared.Accounts, EndSoon: func() { async.Notify(r.leaving) },
		Masker: r.shared.Masker, TurnMasker: r.journal.Masker, Log: r.log,
	})
	return tellOfLeftOut(ctx, spec)
}

// repos is valid for as long as the present worker runs.
func (r *run) repos() *repos.Repos {
	return &repos.Repos{
		Spec: r.spec, Guard: r.guard, Approvals: r.approvals, Access: r.session.git, Worker: r.session.workspace.Worker(),
		Mirrors: r.shared.Mirrors, Store: r.shared.Store.Queries, Claim: r.order.Claim, Log: r.log, FirstSeq: r.firstSeq,
		HandedOut: strings.Fields(r.memory.HandedOut),
	}
}

// compose writes the prompt. Meanwhile the repositories' hosts are asked what people have pushed.
func (r *run) compose(ctx context.Context, started start) (*compose.Draft, error) {
	if err := r.settleRepos(ctx); err != nil {
		return nil, err
	}
	repositories := r.repos()
	checks := repositories.BeginChecks(ctx, repos.Start{
		Cold: started.cold, Resumed: started.cold && r.session.remembers, Go: r.beside,
	})
	follow := func(ctx context.Context, p *prompt.Builder) error {
		if len(checks) == 0 {
			return nil
		}
		revoke := repositories.Worker.Grant(r.ownGrant(ctx))
		defer revoke()
		var err error
		r.followed, err = repositories.Follow(ctx, p, checks, r.memory.LostSeq)
		return err
	}
	fetch := func(ctx context.Context, repo git.Repo, branch string) bool {
		revoke := repositories.Worker.Grant(r.ownGrant(ctx))
		defer revoke()
		return repositories.FetchBranch(ctx, repo, branch)
	}
	inputs, err := r.presentInputs(ctx)
	if err != nil {
		return nil, err
	}
	spec := r.spec
	spec.Inputs = inputs
	return compose.Write(ctx, compose.Turn{
		Spec: spec, Repos: r.preparer.Present(r.guard.Repos()), FirstSeq: r.firstSeq, Memory: r.memory,
		Cold: started.cold, Remembers: r.session.remembers, Interrupts: r.order.Interrupts,
		Troubles: r.preparer.Troubles(), Services: r.session.plan.Recipe.Services,
		AtTerminal:     r.session.visitors.Terminals(),
		FollowBranches: follow, FetchBranch: fetch, IsThreadLink: r.guard.IsThreadLink, Items: r.tools,
		Store: r.shared.Store, Accounts: r.shared.Accounts, Files: r.shared.Files, Workspace: r.session.workspace,
		Journal: r.journal, Masker: r.shared.Masker, Log: r.log,
	})
}

// beside runs a task on another goroutine. An error that the task returns fails the turn.
func (r *run) beside(task func() error) {
	r.tasks.Go(func() {
		if err := panics.Catch(task); err != nil {
			r.crash(err)
		}
	})
}

// crash fails the turn from another goroutine.
func (r *run) crash(err error) {
	r.log.Error("turn failed", "err", err)
	r.turn.End(Broken)
}

// finish stores the last words, the usage and the ending together.
func (r *run) finish(ctx context.Context, how Ending, changes store.ChangesState) error {
	var used event.Usage
	if r.meter != nil {
		used = r.meter.Usage(r.session.contextSize)
	}
	if used.Total() > 0 || how == answered {
		r.journal.Queue(used)
	}
	return r.journal.Finish(ctx, func(ctx context.Context, tx store.Owned) error {
		// Steers that the agent never had wait for the next turn.
		for _, input := range r.unread {
			if err := tx.SetInput(ctx, input.ID, store.InputWaiting, ""); err != nil {
				return err
			}
		}
		if err := r.recordPayers(ctx, tx, how, used); err != nil {
			return err
		}
		countEnding(tx, r.order.Request.Conversation, how)
		if err := r.turn.audience.End(ctx, tx, event.TurnEnded(how)); err != nil || changes == "" {
			return err
		}
		return tx.NoteWork(ctx, r.order.Request.ID, changes)
	})
}
