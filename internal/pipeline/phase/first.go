package phase

import (
	"parley/internal/domain/chat"
	"parley/internal/store"
)

const sayCancelled = "The agent will not look again."

// DecideFirst lists what an input does before Decide's action. !stop and !new end what works for the conversation
// outside its turn, in any phase. They do that again at each reading of the inbox, for as long as they stay open.
func DecideFirst(s State, in store.Input) (first []Action) {
	isStop := in.Kind == store.InputStop
	if !isStop && in.Kind != store.InputForget {
		return nil
	}
	if !s.IsChild {
		first = append(first, Action{Do: StopChildren})
	}
	if isStop && !s.busy() {
		first = append(first, Action{CancelReminderAsResult, sayCancelled})
	} else {
		first = append(first, Action{CancelReminder, sayCancelled})
	}
	if isStop && in.Message.V.Thread.Surface != chat.API {
		first = append(first, Action{Do: StopRuns})
	}
	return first
}

// Ended gives the state after one of DecideFirst's actions has found something to end.
func (s State) Ended(a Action) State {
	if a.Do == StopChildren {
		s.Children = true
	} else {
		s.Cancelled = true
	}
	return s
}
