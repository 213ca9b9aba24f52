// Package ending has the ways in which a turn ends, and what people are told of each.
package ending

import (
	"context"
	"errors"

	"parley/internal/domain/event"
	"parley/internal/people/login"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turnspec"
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
	Broken  = Failed("Something went wrong in Parley, so this turn failed.")
)

// The endings that a turn comes to by itself.
var (
	Answered = Ending{Ending: event.Answered}
	Stuck    = ended(event.Stuck, "The agent was silent for 20 minutes, so this turn was ended as stuck.")

	NoStart = Failed("The agent could not be started, so this turn failed.")
	Misfit  = Failed("This turn failed because the answer does not fit the agent's output schema.")
	NoTree  = Failed("The saved working tree could not be fetched, so this turn failed. Nothing is lost; try again.")
)

func ended(how event.Ending, say string) Ending { return Ending{Ending: how, Say: say} }

// Failed is the ending of a turn that has failed, in these words.
func Failed(say string) Ending { return ended(event.Failed, say) }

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

// Outcome is an ending with the error behind it. The error may name paths and hosts, so it goes to the log alone.
type Outcome struct {
	Ending Ending
	Err    error
}

// Failure is the outcome of an error: with its own words if it has any, and else with the usual ending.
func Failure(usual Ending, err error) Outcome {
	if missing, ok := errors.AsType[*login.NoPayerError](err); ok {
		return Outcome{Ending: Failed(missing.Say)}
	}
	if named, ok := errors.AsType[Ending](err); ok {
		return Outcome{named, err}
	}
	if pull, ok := errors.AsType[*workspace.NotPulled](err); ok {
		return Outcome{Failed("This turn failed because the cluster could not pull an image for its sandbox: " +
			pull.Cause + ". " + seeLog), err}
	}
	for _, known := range knownFailures {
		if errors.Is(err, known.err) {
			return Outcome{Failed(known.say), err}
		}
	}
	return Outcome{usual, err}
}

// FailureUnlessCut is Failure, unless the turn was cut short. The error then only follows from that.
func FailureUnlessCut(ctx context.Context, usual Ending, err error) Outcome {
	if ctx.Err() == nil {
		return Failure(usual, err)
	}
	if reason, ok := errors.AsType[Ending](context.Cause(ctx)); ok {
		return Outcome{Ending: reason}
	}
	return Outcome{Ending: Shutdown}
}
