package turn

import (
	"context"
	"errors"

	"parley/internal/domain/event"
	"parley/internal/lib/metrics"
	"parley/internal/people/login"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/workspace"
)

// Ending is how a turn ends, and what people are told. It is the cause of the turn's cancellation.
type Ending event.TurnEnded

func (e Ending) Error() string { return "turn " + string(e.Ending) }

// The endings that a conversation gives its turn.
var (
	Interrupted = ended(event.Interrupted, "Interrupted by a newer message.")
	Stopped     = ended(event.Stopped, "Stopped.")
	Forgotten   = ended(event.Stopped, "Stopped by !new.")
	Deleted     = ended(event.Stopped, "Stopped, since the question was deleted.")
	Erased      = ended(event.Stopped, "Stopped, since this conversation is being erased.")
	Shutdown    = ended(event.Shutdown,
		"The server is stopping, so this turn was cut short.")
	Lost = ended(event.Lost,
		"The server went down during this turn, so it was cut short.")
	Retried = ended(event.Retried, "The server went down before this turn began, so it is starting again.")
	Broken  = failed("Something went wrong in Parley, so this turn failed.")
)

// The endings that a turn comes to by itself.
var (
	answered = Ending{Ending: event.Answered}
	stuck    = ended(event.Stuck, "The agent was silent for 20 minutes, so this turn was ended as stuck.")

	noStart = failed("The agent could not be started, so this turn failed.")
	misfit  = failed("This turn failed because the answer does not fit the agent's output schema.")
	noTree  = failed("The saved working tree could not be fetched, so this turn failed. Nothing is lost; try again.")
)

func ended(how event.Ending, say string) Ending { return Ending{Ending: how, Say: say} }

func failed(say string) Ending { return ended(event.Failed, say) }

// knownFailures are the errors of a turn's parts that have words of their own.
var knownFailures = []struct {
	err error
	say string
}{
	{workspace.ErrDamaged, "The saved working tree is damaged or missing, so this turn did not run. " +
		"The owner can put its snapshots back, or you can send !new to go on with an empty one."},
	{workspace.ErrNoRoom, "The server's disk has too little room for the saved working tree, so this turn failed. " +
		"Nothing is lost; try again later."},
	{turnspec.ErrOpenedToOutsiders, "People from outside can read this thread, and its working tree may hold a " +
		"private repository from before they could. So this turn did not run. Start a new thread."},
	{turnspec.ErrKnowsInsideNotes, "People from outside can read this thread, and its agent was given notes " +
		"before they could. So this turn did not run. Start a new thread."},
	{journal.ErrTooMuchText, "The agent wrote more than 16 MiB in one turn, so the turn was ended."},
	{journal.ErrTooManyTools, "The agent made more than 10,000 tool calls in one turn, so the turn was ended."},
}

// outcome is an ending with its cause. The cause may name paths and hosts, so it goes to the log alone.
type outcome struct {
	ending Ending
	cause  error
}

// failure is the outcome of an error: with its own words if it has any, and else with the usual ending.
func failure(usual Ending, err error) outcome {
	if missing, ok := errors.AsType[*login.NoPayerError](err); ok {
		return outcome{ending: failed(missing.Say)}
	}
	if named, ok := errors.AsType[Ending](err); ok {
		return outcome{named, err}
	}
	for _, known := range knownFailures {
		if errors.Is(err, known.err) {
			return outcome{failed(known.say), err}
		}
	}
	return outcome{usual, err}
}

// failureUnlessCut is failure, unless the turn was cut short. The error then only follows from that.
func failureUnlessCut(ctx context.Context, usual Ending, err error) outcome {
	if ctx.Err() == nil {
		return failure(usual, err)
	}
	if reason, ok := errors.AsType[Ending](context.Cause(ctx)); ok {
		return outcome{ending: reason}
	}
	return outcome{ending: Shutdown}
}

// EndOrphan records the ending of a turn that an earlier owner left running.
func (s *Starter) EndOrphan(ctx context.Context, tx store.Owned, c store.Conversation, t store.Turn, how Ending) error {
	countEnding(tx, c, how)
	if err := s.Outlets.End(ctx, tx, t.ID, event.TurnEnded(how)); err != nil {
		return err
	}
	return tx.NoteWork(ctx, t.ID, store.ChangesMissed)
}

func countEnding(tx store.Owned, c store.Conversation, how Ending) {
	tx.After(metrics.Turns.WithLabelValues(string(c.Agent), string(how.Ending)).Inc)
}
