package turn

import (
	"context"
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/lib/metrics"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/store"
)

// run is a turn's own goroutine. It has the turn's steps in order, and leaves the work of each to a part.
type run struct {
	basics
	starter *Starter
	// parts is nil until the spec has been worked out.
	parts *parts
}

// run returns once the turn's ending is stored.
func (r *run) run(ctx context.Context) error {
	var result ending.Outcome
	if crash := panics.Run(func() { result = r.work(ctx) }); crash != nil {
		result = ending.Outcome{Ending: ending.Broken, Err: crash}
		// The worker may be half started, or in the middle of a prompt.
		r.control.End(ending.Broken)
		r.Session.Stop(ctx)
	}
	how := r.windDown(ctx, result)
	if r.parts != nil && r.parts.billing.onPlan() {
		// A plan's login is open for as long as the worker runs, and another thread may be waiting for it.
		defer r.Session.Stop(ctx)
	}
	changes := r.changesState(how)
	if err := r.finish(ctx, how, changes); err != nil {
		return fmt.Errorf("end turn %s: %w", r.Request.ID, err)
	}
	if changes == store.ChangesDue {
		compare := comparison{
			turn: r.Request.ID, branch: r.Request.OwnBranch(), claim: r.Claim, masker: r.journal.Masker(), log: r.Log,
		}
		compare.begin(ctx, r.Session.Workspace())
	}
	r.Log.Info("turn ended", "agent", r.Request.Agent.ID, "ending", how.Ending)
	if how == ending.Answered {
		r.parts.launcher.PrepareSpare()
	}
	return nil
}

// work takes the turn from its spec to the agent's last word.
func (r *run) work(ctx context.Context) ending.Outcome {
	if err := r.resolve(ctx); err != nil {
		return ending.FailureUnlessCut(ctx, ending.Broken, err)
	}
	empty, err := r.parts.files.Open(ctx)
	if err != nil {
		return ending.FailureUnlessCut(ctx, ending.Broken, err)
	}
	cold, err := r.parts.launcher.EnsureAgent(ctx, empty)
	if err != nil {
		return ending.FailureUnlessCut(ctx, ending.NoStart, err)
	}
	r.journal.Hide(r.Session.Workspace().Worker().Token)
	draft, err := r.parts.briefing.compose(ctx, cold)
	if err != nil {
		return ending.FailureUnlessCut(ctx, ending.Broken, err)
	}
	r.journal.OnReached(draft.MarkTold)
	if r.parts.billing.onPlan() {
		// No gateway will see a plan's first call.
		err = r.journal.MarkReached(ctx)
	}
	if err != nil || ctx.Err() != nil {
		return ending.FailureUnlessCut(ctx, ending.Broken, err)
	}
	return r.parts.dialogue.converse(ctx, draft)
}

// resolve works out the spec, makes the parts from it, and tells the thread what the spec leaves out.
func (r *run) resolve(ctx context.Context) error {
	if r.audience.Widened(ctx) {
		return widened
	}
	spec, err := r.starter.Specs.Resolve(ctx, r.Request, r.audience)
	if err != nil {
		return err
	}
	r.journal.Hide(spec.Payer.APIKey, spec.Payer.Bearer)
	for _, fallback := range spec.Fallbacks {
		r.journal.Hide(fallback.APIKey, fallback.Bearer)
	}
	r.parts = r.starter.assemble(r.basics, spec)
	if err := repos.RenameHistory(ctx, spec, r.Claim); err != nil {
		return err
	}
	if err := r.parts.briefing.announceRepos(ctx); err != nil {
		return err
	}
	return tellOfLeftOut(ctx, spec)
}

// windDown ends all that runs for the turn, and returns the turn's true ending.
func (r *run) windDown(ctx context.Context, result ending.Outcome) ending.Ending {
	how := r.Session.ExplainOverrun(ctx, result.Ending, r.journal)
	r.control.End(how)
	r.control.AwaitTasks()
	if r.audience.Private() {
		r.Session.Stop(ctx)
	}
	if result.Err != nil {
		r.Log.Error("turn failed", "err", result.Err)
	}
	if err := r.Session.Workspace().DropAttachments(ctx, r.Request.ID); err != nil {
		r.Log.Error("cannot remove a turn's attachments", "err", err)
	}
	return how
}

// changesState is how the turn's changes stand at its end. It is empty if the turn can have made none.
func (r *run) changesState(how ending.Ending) store.ChangesState {
	mayHaveChanged := r.journal.HasCalledTools() || r.parts != nil && r.parts.briefing.followed
	switch {
	case !mayHaveChanged, r.audience.Private():
		return ""
	case !r.Session.Running(), how == ending.Shutdown, how == ending.Erased:
		return store.ChangesMissed
	}
	return store.ChangesDue
}

// finish stores the last words, the usage and the ending together.
func (r *run) finish(ctx context.Context, how ending.Ending, changes store.ChangesState) error {
	var used event.Usage
	if r.parts != nil {
		used = r.parts.billing.meter.Usage(r.Session.ContextSize())
	}
	if used.Total() > 0 || how == ending.Answered {
		r.journal.Queue(used)
	}
	return r.journal.Finish(ctx, func(ctx context.Context, tx store.Owned) error {
		if r.parts != nil {
			if err := r.parts.steering.End(ctx, tx); err != nil {
				return err
			}
			if err := r.parts.billing.recordPayers(ctx, tx, how, used); err != nil {
				return err
			}
		}
		countEnding(tx, r.Request.Conversation, how)
		if err := r.audience.End(ctx, tx, event.TurnEnded(how)); err != nil || changes == "" {
			return err
		}
		return tx.NoteWork(ctx, r.Request.ID, changes)
	})
}

func countEnding(tx store.Owned, c store.Conversation, how ending.Ending) {
	tx.After(metrics.Turns.WithLabelValues(string(c.Agent), string(how.Ending)).Inc)
}
