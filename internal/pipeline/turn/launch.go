package turn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/domain/event"
	"parley/internal/people/login"
	"parley/internal/pipeline/followup"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/store"
	"parley/internal/workspace"
	"parley/internal/workspace/worker"
)

// openFiles makes the working tree current, and reports whether it is empty.
func (r *run) openFiles(ctx context.Context) (empty bool, err error) {
	opened, err := r.session.workspace.Open(ctx)
	if err != nil {
		result := failure(noTree, err)
		return false, fmt.Errorf("%w: %w", result.ending, err)
	}
	if opened.Unsaved != nil {
		r.journal.Queue(event.Notice{Text: unsavedNotice(opened.Unsaved)})
	}
	r.memory, err = r.shared.Store.GetConversation(ctx, r.spec.Conversation.ID)
	return opened.Empty, err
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
	// setupFailure is the output of a setup script that failed.
	setupFailure string
}

func (r *run) launchKey() launchKey {
	return launchKey{payer: r.spec.Payer.ID, model: r.spec.Model, connections: r.spec.Connections()}
}

// ensureAgent keeps the running agent if it suits the spec, and otherwise takes a spare or starts one.
func (r *run) ensureAgent(ctx context.Context, emptyTree bool) (start, error) {
	if r.agentSuits(ctx) {
		return start{}, nil
	}
	s := r.session
	s.Stop(ctx)
	s.git = &repos.Access{}
	r.wantsSpare = emptyTree && r.spareCanServe()
	if r.wantsSpare && s.workspace.UseSpare(ctx, r.spare().Key) {
		s.startedFor = r.launchKey()
		s.remembers = false
		s.contextSize = 0
		return start{cold: true}, s.workspace.MarkReady(ctx)
	}
	setupFailure, err := r.launch(ctx, emptyTree)
	if err != nil {
		s.Stop(ctx)
		return start{}, err
	}
	if r.spec.Model != s.startedFor.model {
		s.contextSize = 0
	}
	s.startedFor = r.launchKey()
	s.remembers = s.workspace.Worker().Resumed
	return start{cold: true, setupFailure: setupFailure}, nil
}

func (r *run) agentSuits(ctx context.Context) bool {
	s := r.session
	if !s.Running() || !s.workspace.Worker().Alive() || s.startedFor != r.launchKey() {
		return false
	}
	// A program reads its tools only when it starts, so it has to start again once a missing server is back.
	missingBefore := s.missingServers
	if missingBefore > 0 {
		r.offerTools(ctx)
	}
	return s.missingServers >= missingBefore
}

func (r *run) offerTools(ctx context.Context) {
	missing, notices := r.tools.Offer(ctx)
	r.session.missingServers = missing
	for _, notice := range notices {
		r.journal.Queue(event.Notice{Text: notice})
	}
}

// launch starts a worker and its agent, on the conversation's memory if the same runtime wrote that.
func (r *run) launch(ctx context.Context, emptyTree bool) (setupFailure string, err error) {
	agent := r.spec.Agent
	spec := worker.Spec{Agent: agent, Agents: r.shared.Specs.Agents, Servers: r.spec.Servers}
	if r.spec.Payer.Kind == login.Plan {
		spec.Plan = &worker.Plan{URL: r.spec.Payer.PlanURL}
		spec.Plan.Login, spec.Plan.Release, err = r.shared.Specs.Logins.Borrow(ctx, r.spec.Payer)
		if err != nil {
			return "", err
		}
	}
	w, err := r.session.workspace.StartWorker(ctx, spec)
	if err != nil {
		return "", err
	}
	r.journal.Hide(w.Token)
	if emptyTree {
		if setupFailure, err = r.prepareTree(ctx, w); err != nil {
			return "", err
		}
	}
	r.offerTools(ctx)
	var memory string
	if r.memory.Runtime == agent.Runtime {
		memory = r.memory.Memory
	}
	instructions := prompt.Instructions(agent, r.spec.Conversation.Surface, w.Box.Inside().Skills)
	return setupFailure, w.Start(ctx, r.spec.Model, instructions, memory)
}

// prepareTree checks out the repositories and runs the setup script. If it is cut short, the next turn begins again on
// an empty tree.
func (r *run) prepareTree(ctx context.Context, w *worker.Worker) (setupFailure string, err error) {
	revoke := w.Grant(r.ownGrant(ctx))
	defer revoke()
	for _, repo := range r.spec.Agent.Repos {
		script := repo.Checkout(r.spec.Branch(repo), r.spec.Message().Work.Commit)
		if output, err := r.step(ctx, w, event.ToolStarted{Name: "checkout", Detail: repo.Dir}, script); err != nil {
			return "", fmt.Errorf("%w: check out %s: %w: %s", noCheckout, repo.URL, err, output)
		}
	}
	for _, setup := range r.spec.Agent.Recipe.Setup {
		script := []string{"-c", `exec bash -e -c "$0" setup 2>&1`, setup.Text}
		output, err := r.step(ctx, w, event.ToolStarted{Name: "setup"}, script)
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		// The agent may be able to mend the set-up, and is of some use if not.
		if err != nil {
			setupFailure = output + "\n" + err.Error()
			r.journal.Queue(event.Notice{Text: "The agent's setup script failed. The agent has its output."})
		}
	}
	return setupFailure, r.session.workspace.MarkReady(ctx)
}

// stepFor bounds a checkout, and the setup script.
const stepFor = 20 * time.Minute

// step runs a shell with these arguments in the sandbox, and shows it as a tool call.
func (r *run) step(ctx context.Context, w *worker.Worker, shown event.ToolStarted, args []string) (string, error) {
	shown.ID = store.NewID()
	if err := r.journal.Append(ctx, shown); err != nil {
		return "", err
	}
	running, cancel := context.WithTimeout(ctx, stepFor)
	defer cancel()
	output, failure := w.Shell(running, args...)
	if failure != nil && running.Err() != nil {
		failure = fmt.Errorf("it did not end within %s", stepFor)
	}
	output = r.journal.ToolOutput(output)
	if err := r.journal.Append(ctx, event.ToolEnded{ID: shown.ID, Output: output, Failed: failure != nil}); err != nil {
		return output, err
	}
	return output, failure
}

// spareCanServe reports whether the turn needs no more than an empty tree, a fresh memory and the shared key.
func (r *run) spareCanServe() bool {
	agent := r.spec.Agent
	needsMore := len(agent.Repos) > 0 || len(agent.Servers) > 0 || len(agent.Recipe.Setup) > 0 ||
		r.spec.Payer.Personal() || r.memory.Memory != ""
	return agent.SpareFor > 0 && !needsMore && !followup.OneShot(r.spec.Conversation, agent)
}

// spare describes a worker like this turn's.
func (r *run) spare() workspace.Spare {
	agent, on := r.spec.Agent, r.spec.Conversation.Surface
	tools := r.tools.Permitted(nil)
	key := []string{string(agent.ID), string(on), r.spec.Payer.ID, r.spec.Model}
	for _, tool := range tools {
		key = append(key, tool.FullName())
	}
	return workspace.Spare{
		Key:          fmt.Sprintf("%q", key),
		Worker:       worker.Spec{Agent: agent, Agents: r.shared.Specs.Agents},
		Tools:        tools,
		Model:        r.spec.Model,
		Instructions: func(skillsDir string) string { return prompt.Instructions(agent, on, skillsDir) },
		Stale:        r.order.Reconfigured,
	}
}
