package turn

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"parley/internal/domain/event"
	"parley/internal/gateway/git"
	"parley/internal/lib/panics"
	"parley/internal/people/login"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/prepare"
	"parley/internal/pipeline/turnspec"
	"parley/internal/pipeline/visit"
	"parley/internal/workspace"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/worker"
)

// openFiles makes the working tree current, and reports whether it is empty.
func (r *run) openFiles(ctx context.Context) (empty bool, err error) {
	opened, err := r.session.workspace.Open(ctx)
	if err != nil {
		result := failure(noTree, err)
		return false, fmt.Errorf("%w: %w", result.ending, err)
	}
	if errors.Is(opened.Unsaved, workspace.ErrNotFetched) && r.session.Running() {
		r.journal.Queue(event.Notice{Text: unfetchedNotice(opened.Unsaved)})
	} else if opened.Unsaved != nil {
		r.journal.Queue(event.Notice{Text: unsavedNotice(opened.Unsaved)})
	}
	r.memory, err = r.shared.Store.GetConversation(ctx, r.spec.Conversation.ID)
	return opened.Empty, err
}

// reopenFiles tells of a sandbox that was lost since openFiles. The copy that was opened may lack a turn, or hold a
// part of one.
func (r *run) reopenFiles(ctx context.Context) (empty bool, err error) {
	say := "The sandbox was stopped because " + r.session.takeOverrun(ctx).Lost +
		". This turn carries on from the files as they were last saved."
	if err := r.journal.Append(ctx, event.Notice{Text: say}); err != nil {
		return false, err
	}
	return r.openFiles(ctx)
}

func unfetchedNotice(cause error) string {
	const atRisk = "The changes since the last save are only in this conversation's Pod, and are lost if it stops " +
		"before a save has worked."
	switch {
	case errors.Is(cause, workspace.ErrTooBig):
		return "The working tree could not be saved, since its files are too many or too large. " + atRisk +
			" Deleting files helps."
	case errors.Is(cause, workspace.ErrNoRoom):
		return "The working tree could not be saved, since the server's disk has too little room. " + atRisk +
			" Deleting large files helps."
	default:
		return "The working tree could not be saved, and the server's log has the cause. " + atRisk
	}
}

func unsavedNotice(cause error) string {
	switch {
	case errors.Is(cause, workspace.ErrTooBig):
		return fmt.Sprintf("The working tree cannot be saved, since %v. It stays on this server, and !undo does not work.",
			workspace.ErrTooBig)
	case errors.Is(cause, workspace.ErrNoRoom):
		return "The working tree could not be saved after an earlier turn, since the server's disk has too little room " +
			"for its snapshot. It is whole. Deleting large files helps."
	default:
		return "The working tree could not be saved after an earlier turn. It is whole, and the server's log has the cause."
	}
}

// start is how the turn came by its agent.
type start struct {
	// cold is false if the agent of the turn before goes on.
	cold bool
}

func (r *run) launchKey() launchKey {
	return launchKey{
		payer: r.spec.Payer.ID, model: r.model(), connections: r.spec.Connections(), hooks: r.runsHooks(),
		subject: subjectOf(r.spec), guarded: r.guardsShell(),
	}
}

func subjectOf(spec turnspec.Spec) string {
	if !spec.OnForge() {
		return ""
	}
	return spec.Message().Work.URL
}

// ensureAgent keeps the running agent if it suits the spec, and otherwise takes a spare or starts one. Afterwards the
// working tree has its repositories, and its services run.
func (r *run) ensureAgent(ctx context.Context, emptyTree bool) (start, error) {
	s := r.session
	if !r.suitsVisitedWorker(emptyTree) && !r.agentSuits(ctx) {
		s.Stop(ctx)
	}
	if s.lost() {
		var err error
		if emptyTree, err = r.reopenFiles(ctx); err != nil {
			return start{}, err
		}
	}
	look := prepare.Look{Earlier: s.plan, NewTree: emptyTree, Afresh: s.restarted}
	plan := r.preparer.Plan(ctx, look)
	sameSandbox := s.Running() && plan.SandboxKey() == s.plan.SandboxKey()
	if sameSandbox && !s.onlyVisited {
		s.plan = plan
		if err := r.complete(ctx, plan); err != nil {
			return start{}, err
		}
		if loaded, err := r.loadProject(ctx, false); err != nil || !loaded.NeedsRestart {
			return start{}, err
		}
	}
	keptForVisitors := sameSandbox && s.onlyVisited
	if s.Running() && !keptForVisitors {
		// A repository that was added has brought an image, variables, hooks or subagents.
		s.Stop(ctx)
		if s.lost() {
			return r.ensureAgent(ctx, emptyTree)
		}
	}
	if err := r.launch(ctx, plan, emptyTree); err != nil {
		s.Stop(ctx)
		return start{}, err
	}
	if r.spec.Model != s.startedFor.model.Name || emptyTree {
		s.contextSize = 0
	}
	s.plan = plan
	s.restarted = false
	s.startedFor = r.launchKey()
	s.remembers = s.workspace.Worker().Resumed
	s.visitors.Open(s.workspace.Worker())
	return start{cold: true}, nil
}

func (r *run) agentSuits(ctx context.Context) bool {
	s := r.session
	if !s.Running() || s.onlyVisited || !s.workspace.Worker().Alive() || s.startedFor != r.launchKey() {
		return false
	}
	// A program that reads its tools only when it starts has to start again once a missing server is back.
	missingBefore := s.missingServers
	if missingBefore > 0 {
		r.offerTools(ctx)
	}
	return s.missingServers >= missingBefore || s.workspace.Worker().FollowsTools()
}

func (r *run) offerTools(ctx context.Context) {
	missing, notices := r.tools.Offer(ctx)
	r.session.missingServers = missing
	for _, notice := range notices {
		r.journal.Queue(event.Notice{Text: notice})
	}
}

// launch gives the conversation a worker whose agent is running.
func (r *run) launch(ctx context.Context, plan environment.Plan, emptyTree bool) error {
	if r.session.onlyVisited {
		r.session.onlyVisited = false
		return r.launchInWorker(ctx, plan)
	}
	root, err := r.preparer.Root(ctx, plan)
	if err != nil {
		return err
	}
	spec := worker.Spec{
		Agent: r.spec.Agent, Agents: r.shared.Specs.Agents, Servers: r.spec.Servers,
		Root: root, Env: plan.Recipe.Env,
	}
	if emptyTree {
		return r.launchOnNewTree(ctx, plan, spec)
	}
	if err := r.startWorker(ctx, spec); err != nil {
		return err
	}
	return r.launchInWorker(ctx, plan)
}

// launchInWorker starts the agent in a running sandbox, on a tree that is in use.
func (r *run) launchInWorker(ctx context.Context, plan environment.Plan) error {
	r.preparer.Describe(ctx, plan)
	if err := r.complete(ctx, plan); err != nil {
		return err
	}
	return r.startAgent(ctx)
}

// launchOnNewTree also fills the tree. If that is cut short, the next turn begins again on an empty tree.
func (r *run) launchOnNewTree(ctx context.Context, plan environment.Plan, spec worker.Spec) error {
	from, err := r.preparer.Choose(ctx, plan)
	if err != nil {
		return err
	}
	r.nextSpare = r.spareLike(plan, spec, from)
	if r.nextSpare != nil && from.SuitsSpare() && r.session.workspace.UseSpare(ctx, r.nextSpare.Key) {
		r.session.missingServers = 0
	}
	instead, err := r.fill(ctx, spec, from)
	if err == nil && instead != nil {
		r.nextSpare = r.spareLike(plan, spec, *instead)
		err = r.fillAgain(ctx, spec, *instead)
	}
	if err != nil {
		return err
	}
	if err := r.session.workspace.MarkReady(ctx); err != nil {
		return err
	}
	if err := r.startServices(ctx, plan); err != nil {
		return err
	}
	if r.session.workspace.Worker().Session != nil {
		// The program has read the base's files, and an instruction may name or link to any file that has changed since.
		_, err := r.loadProject(ctx, from.Moves())
		return err
	}
	return r.startAgent(ctx)
}

func (r *run) startWorker(ctx context.Context, spec worker.Spec) (err error) {
	if r.spec.Payer.Kind == login.Plan {
		r.session.visitors.Bar(visit.ErrPlan)
		spec.Plan = &worker.Plan{URL: r.spec.Payer.PlanURL}
		spec.Plan.Login, spec.Plan.Release, err = r.shared.Specs.Logins.Borrow(ctx, r.spec.Payer)
		if err != nil {
			return err
		}
	}
	spec.Waiting = func() { r.tellOfWait(ctx) }
	started, err := r.session.workspace.StartWorker(ctx, spec)
	if err != nil {
		return err
	}
	if r.turn.audience.Private() {
		// This sandbox replaces one in mid-turn, and has its files.
		started.RestrictNetwork()
	}
	return nil
}

func (r *run) tellOfWait(ctx context.Context) {
	const say = "The cluster has no room for this conversation's sandbox yet. The turn goes on by itself once it has."
	if err := r.journal.Append(ctx, event.Notice{Text: say}); err != nil && ctx.Err() == nil {
		r.log.Error("cannot tell of the wait for a sandbox", "err", err)
	}
}

func (r *run) startAgent(ctx context.Context) error {
	r.offerTools(ctx)
	if err := r.startProgram(ctx); err != nil {
		return err
	}
	_, err := r.loadProject(ctx, false)
	return err
}

// startProgram starts the agent's program, on the conversation's memory if the same runtime wrote that.
func (r *run) startProgram(ctx context.Context) error {
	agent, w := r.spec.Agent, r.session.workspace.Worker()
	var memory string
	if r.memory.Runtime == agent.Runtime {
		memory = r.memory.Memory
	}
	instructions := prompt.Instructions(agent, r.spec.Conversation.Surface, w.Box.Inside().Skills)
	return w.Start(ctx, r.model(), r.project(), instructions, memory)
}

// fill prepares an empty tree, in the spare that it has taken or else in a new worker.
func (r *run) fill(ctx context.Context, spec worker.Spec, from prepare.Start) (instead *prepare.Start, _ error) {
	if from.Base != "" {
		if err := r.session.workspace.BeginOn(ctx, from.Base); err != nil {
			return nil, err
		}
	}
	if !r.session.Running() {
		if err := r.startWorker(ctx, spec); err != nil {
			return nil, err
		}
	}
	if from.Moves() {
		// A spare's services have read the base's files.
		r.session.workspace.Worker().Services.Stop()
	}
	revoke := r.grantToPrepare(ctx, from.Refreshed())
	defer revoke()
	var starting errgroup.Group
	if from.Base != "" && from.SuitsSpare() && !r.runsHooks() && r.session.workspace.Worker().Session == nil {
		// What a spare would not miss, an agent that starts during the catch-up does not miss either.
		r.offerTools(ctx)
		starting.Go(func() error { return panics.Catch(func() error { return r.startProgram(ctx) }) })
	}
	defer starting.Wait() //nolint:errcheck // this is for a panic, after which the worker is stopped
	instead, err := r.preparer.Fill(ctx, from)
	if err != nil {
		return nil, err
	}
	return instead, starting.Wait()
}

func (r *run) fillAgain(ctx context.Context, spec worker.Spec, from prepare.Start) error {
	r.session.Stop(ctx)
	// A tree that has not been marked ready is emptied.
	if _, err := r.session.workspace.Open(ctx); err != nil {
		return err
	}
	_, err := r.fill(ctx, spec, from)
	return err
}

// complete gives a tree that is in use the repositories and the services that it lacks.
func (r *run) complete(ctx context.Context, plan environment.Plan) error {
	r.repos().RenameCheckout(ctx)
	if err := r.repos().BranchOff(ctx); err != nil {
		return err
	}
	revoke := r.grantToPrepare(ctx, nil)
	err := r.preparer.Complete(ctx, plan)
	revoke()
	if err != nil {
		return err
	}
	return r.startServices(ctx, plan)
}

func (r *run) startServices(ctx context.Context, plan environment.Plan) error {
	revoke := r.grantToPrepare(ctx, nil)
	defer revoke()
	return r.preparer.Services(ctx, plan)
}

func (r *run) grantToPrepare(ctx context.Context, refreshed []git.Refresh) (revoke func()) {
	w := r.session.workspace.Worker()
	r.journal.Hide(w.Token)
	r.session.followHosts(ctx, r.shared.Store, r.spec.Audience)
	grant := r.ownGrant(ctx)
	if r.draft != nil {
		// The agent has been at work, so the scripts and the services may carry what it knows.
		grant = r.guardedGrant(ctx)
	}
	grant.Git.Refreshed = refreshed
	return w.Grant(grant)
}
