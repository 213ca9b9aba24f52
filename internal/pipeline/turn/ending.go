package turn

import (
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/runtime"
)

// ending is how a turn ends and what people are told. It is the cause of the turn's cancellation.
type ending event.TurnEnded

func (e ending) Error() string { return "turn " + string(e.Ending) }

var (
	endAnswered    = ending{Ending: event.Answered}
	endInterrupted = ending{event.Interrupted, "Interrupted by a newer message."}
	endStopped     = ending{event.Stopped, "Stopped."}
	endForgotten   = ending{event.Stopped, "Stopped by !new."}
	endErased      = ending{event.Stopped, "Stopped, since this conversation is being erased."}
	endStuck       = ending{event.Stuck, "The agent was silent for 20 minutes, so this turn was ended as stuck."}
	endShutdown    = ending{event.Shutdown, "The server is stopping, so this turn was cut short. Please send your message again."}
	endLost        = ending{event.Lost, "The server went down during this turn, so it was cut short. Please send your message again."}
	endRetried     = ending{event.Retried, "The server went down before this turn began, so it is starting again."}

	endBroken        = failed("Something went wrong in Parley, so this turn failed.")
	endNoStart       = failed("The agent could not be started, so this turn failed.")
	endNoTree        = failed("The saved working tree could not be fetched, so this turn failed. Nothing is lost; try again.")
	endNoRoomForTree = failed("The server's disk has too little room for the saved working tree, so this turn failed. " +
		"Nothing is lost; try again later.")
	endDamaged = failed("The saved working tree is damaged or missing, so this turn did not run. " +
		"The owner can put its snapshots back, or you can send !new to go on with an empty one.")
	endMisfit     = failed("This turn failed because the answer does not fit the agent's output schema.")
	endNoCheckout = failed("A repository could not be checked out, so this turn failed.")
)

// because gives a failure the ending that people are to read.
func because(how ending, cause error) error { return fmt.Errorf("%w: %w", how, cause) }

func failed(say string) ending { return ending{event.Failed, say} }

// failure words a runtime's failure. Its details may name paths and hosts, so they go to the log alone.
func (t *turn) failure(cause runtime.Cause) ending {
	return t.wordFailure(t.meter.Explain(cause))
}

func (t *turn) wordFailure(cause runtime.Cause) ending {
	provider := t.agent.Provider
	switch cause {
	case runtime.Login:
		fix := "the owner must replace its key"
		if t.payer.Personal() {
			fix = fmt.Sprintf("send !connect %s to sign in again", t.payer.Name)
		}
		return failed(fmt.Sprintf("This turn failed because the %s login was refused; %s.", provider, fix))
	case runtime.Allowance:
		return failed(fmt.Sprintf("This turn failed because the %s login is rate-limited or used up.", provider))
	case runtime.Provider:
		return failed(fmt.Sprintf("This turn failed because the %s service is down or out of reach.", provider))
	case runtime.Request:
		return failed(fmt.Sprintf("This turn failed because the %s service refused the request.", provider))
	case runtime.Exited:
		return failed("This turn failed because the agent quit unexpectedly.")
	default:
		return failed("This turn failed because the agent ran into an error.")
	}
}
