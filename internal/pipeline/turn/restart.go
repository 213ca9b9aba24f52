package turn

import (
	"context"
	"errors"

	"parley/internal/people/login"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/runtime"
)

var errSandboxLost = errors.New("the sandbox was lost in mid-turn")

// grantAgent opens the gateway for the agent, until r.revoke.
func (r *run) grantAgent(ctx context.Context) {
	worker := r.session.workspace.Worker()
	r.journal.Hide(worker.Token, r.spec.Payer.APIKey)
	r.revoke = worker.Grant(r.agentGrant(ctx))
	r.repos().CompleteHistories(ctx, r.beside)
}

// restartAgent starts the agent's program again in mid-turn, on its memory and for r.spec as it is by then. It returns
// the prompt with which the agent goes on. No prompt may be running.
func (r *run) restartAgent(ctx context.Context) (runtime.Prompt, error) {
	if err := r.stopProgram(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	if err := r.startAgain(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	if r.session.remembers {
		return r.goOn(ctx)
	}
	return r.promptAfresh(ctx, compose.Whole)
}

// stopProgram leaves a sandbox that suits r.spec, with its services and with no program. The sandbox stays the same,
// unless it has been ended or its plan comes or goes: a plan's login is part of its sandbox.
func (r *run) stopProgram(ctx context.Context) error {
	s := r.session
	r.revoke()
	r.journal.EndOpenCalls()
	if s.Running() && s.workspace.Worker().OnPlan() != (r.spec.Payer.Kind == login.Plan) {
		s.Stop(ctx)
	}
	if s.lost() {
		// The turn's own work has gone too, so there is nothing to go on from.
		return errSandboxLost
	}
	if !s.Running() {
		if _, err := r.ensureAgent(ctx, false); err != nil {
			return err
		}
	}
	return s.workspace.Worker().StopProgram()
}

// startAgain follows stopProgram, and starts the program on r.memory.
func (r *run) startAgain(ctx context.Context) error {
	if err := r.startProgram(ctx); err != nil {
		return err
	}
	s := r.session
	s.startedFor = r.launchKey()
	s.remembers = s.workspace.Worker().Resumed
	r.grantAgent(ctx)
	return nil
}

// returnUnread leaves the steers that the agent has not come to, and any later ones, for the next turn.
func (r *run) returnUnread(ctx context.Context) error {
	for len(r.unread) > 0 {
		r.steers = nil
		if err := r.returnSteer(ctx, r.unread[0]); err != nil {
			return err
		}
		r.unread = r.unread[1:]
	}
	return nil
}

// goOn is the prompt for an agent that remembers the turn. It has the steers that the agent had not come to.
func (r *run) goOn(ctx context.Context) (runtime.Prompt, error) {
	var p prompt.Builder
	p.GoOn()
	for len(r.unread) > 0 {
		p.Message(r.unread[0].Message.V)
		if err := r.markSteerRead(ctx); err != nil {
			return runtime.Prompt{}, err
		}
	}
	return runtime.Prompt{Text: p.String()}, nil
}

// promptAfresh is the prompt for an agent that remembers nothing.
func (r *run) promptAfresh(ctx context.Context, recall compose.Recall) (runtime.Prompt, error) {
	for len(r.unread) > 0 {
		if err := r.markSteerRead(ctx); err != nil {
			return runtime.Prompt{}, err
		}
	}
	if err := r.journal.Flush(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	draft, err := r.draft.Afresh(ctx, recall)
	if err != nil {
		return runtime.Prompt{}, err
	}
	return draft.Prompt(), nil
}
