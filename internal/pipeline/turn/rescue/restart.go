package rescue

import (
	"context"

	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/grant"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/turn/steer"
	"parley/internal/runtime"
)

// Restarter starts the agent's program again in mid-turn, and words the prompt with which it goes on.
type Restarter struct {
	Session  *session.Session
	Launcher *session.Launcher
	Grants   *grant.Grants
	Steering *steer.Steering
	Journal  *journal.Journal
}

// restart starts the program on its memory, for the payer that the turn has by then. No prompt may be running.
func (r *Restarter) restart(ctx context.Context, draft *compose.Draft) (runtime.Prompt, error) {
	if err := r.stop(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	if err := r.start(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	if r.Session.Remembers() {
		return r.goOn(ctx)
	}
	return r.afresh(ctx, draft, compose.Whole)
}

// stop leaves a sandbox with no program.
func (r *Restarter) stop(ctx context.Context) error {
	r.Grants.RevokeAgent()
	r.Journal.EndOpenCalls()
	return r.Launcher.StopProgram(ctx)
}

// start follows stop.
func (r *Restarter) start(ctx context.Context) error {
	if err := r.Launcher.StartProgram(ctx); err != nil {
		return err
	}
	r.Grants.ToAgent(ctx)
	return nil
}

// goOn is the prompt for an agent that remembers the turn. It has the steers that the agent had not come to.
func (r *Restarter) goOn(ctx context.Context) (runtime.Prompt, error) {
	unread, err := r.Steering.MarkAllRead(ctx)
	if err != nil {
		return runtime.Prompt{}, err
	}
	var p prompt.Builder
	p.GoOn()
	for _, m := range unread {
		p.Message(m)
	}
	return runtime.Prompt{Text: p.String()}, nil
}

// afresh is the prompt for an agent that remembers nothing.
func (r *Restarter) afresh(ctx context.Context, draft *compose.Draft, recall compose.Recall) (runtime.Prompt, error) {
	if _, err := r.Steering.MarkAllRead(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	if err := r.Journal.Flush(ctx); err != nil {
		return runtime.Prompt{}, err
	}
	fresh, err := draft.Afresh(ctx, recall)
	if err != nil {
		return runtime.Prompt{}, err
	}
	return fresh.Prompt(), nil
}
