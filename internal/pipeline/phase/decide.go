package phase

import (
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

// State is all that decides what an input does.
type State struct {
	Phase Phase
	// Draining is true once the server is stopping, and HandsOver if another node will then carry on.
	Draining, HandsOver bool
	// OnMessage is the agent's setting, with the surface's default filled in.
	OnMessage route.OnMessage
	// Turn is the zero one unless the phase has a turn.
	Turn Turn
	// Pass is what the earlier inputs of this reading of the inbox have come to.
	Pass Pass
	// IsChild is true if the conversation does a task for another.
	IsChild bool
	// Outdated is true if the input is a follow-up whose pull request has moved on.
	Outdated bool
	// Children is true if the input is a command that has found children at work. A stop has stopped them by now.
	Children bool
	// Cancelled is true if the input has just ended a reminder or a run, and the thread is told of that.
	Cancelled bool
}

// Turn describes the turn under way.
type Turn struct {
	ID chat.TurnID
	route.Running
	// Via is where its answer goes.
	Via string
	// Personal is true if it has its speaker's files, or may use their connections. Only others' words depend on it.
	Personal bool
	// FollowUp is true if Parley began it.
	FollowUp bool
	// Scheduled is true if it is a schedule's run.
	Scheduled bool
	// Offered has the ids of the inputs that are on their way into it, and Interrupter of the one that interrupted it.
	Offered     []string
	Interrupter string
}

// Pass is one reading of the inbox, from its oldest open input to its newest.
type Pass struct {
	// Ahead holds the messages that are waiting in front of the input at hand.
	Ahead []store.Input
	// StartedTurn is true once this reading has started a turn. The inputs behind were not sent into that turn.
	StartedTurn bool
	// BehindForget is true behind a !new that has to wait. What follows it belongs to the fresh memory.
	BehindForget bool
}

// Action is what to do with an input, and what to tell its sender, which may be nothing.
type Action struct {
	Do  Verb
	Say string
}

// Verb is the first half of an Action.
type Verb string

const (
	// Wait leaves the input waiting.
	Wait Verb = "wait"
	// Skip is for a message that has been taken already, as the answer to the turn's question.
	Skip Verb = "skip"
	// StopReading leaves this input and all behind it for the next reading.
	StopReading Verb = "stop reading"
	// Acknowledge takes the input, and does nothing more.
	Acknowledge Verb = "acknowledge"
	// Complete takes a command, and says its result.
	Complete Verb = "complete"
	// Decline turns the input away.
	Decline Verb = "decline"
	// TakeBack removes a follow-up. Its pull request is read again when the conversation is idle.
	TakeBack Verb = "take back"
	// LogResult takes the input, and puts Say in the log alone, for a sender who follows the log.
	LogResult Verb = "log result"

	// Admit starts a turn. If that meets an obstacle, Blocked says what to do.
	Admit Verb = "admit"
	// Interrupt ends the turn, so that the message gets the next.
	Interrupt Verb = "interrupt"
	// Steer offers the message to the turn.
	Steer Verb = "steer"

	// StopChildren stops the conversation's children, and gives their results no turn.
	StopChildren Verb = "stop the children"
	// CancelReminder drops the conversation's reminder, and says so only if that was still to come.
	// CancelReminderAsResult also makes those words the command's result.
	CancelReminder         Verb = "cancel the reminder"
	CancelReminderAsResult Verb = "cancel the reminder as the result"
	// StopRuns passes a stop on to the runs that post in the thread. Each tells the thread of its own end.
	StopRuns Verb = "stop the runs"

	// StopTurn ends the turn. StopTurnAndLog also puts that in the log as the command's result.
	StopTurn       Verb = "stop the turn"
	StopTurnAndLog Verb = "stop the turn and log it"
	// Withdraw turns away the messages ahead, which have not had their turn, and gives up the sandbox and the slot.
	Withdraw Verb = "withdraw"

	// Forget ends the sandbox. It drops the agent's memory, what was allowed for the thread, a reminder that the turns
	// ahead have set, and snapshots that are all damaged. StopTurnToForget ends the turn, and leaves the input waiting.
	Forget           Verb = "forget"
	StopTurnToForget Verb = "stop the turn to forget"
	// Restart ends the worker, so that the next has the current configuration. RestartAfterTurn lets the turn finish.
	Restart          Verb = "restart"
	RestartAfterTurn Verb = "restart after the turn"
	// Undo takes back the last turn, Share posts a private answer, and Erase removes the conversation.
	Undo  Verb = "undo"
	Share Verb = "share"
	Erase Verb = "erase"
)

// What Parley says to an input that gets no turn, or none yet.
const (
	sayWaiting   = "Waiting for the current turn to finish."
	sayDraining  = "The server is stopping. This will be answered when it is back."
	sayBusy      = "Still working on an earlier message, so this one was not taken. Send it again when the answer is in."
	sayIdle      = "Nothing is running here."
	sayWithdrawn = "Stopped before it began."
	sayNoUndo    = "!undo works between turns. Wait for the answer, or send !stop first."

	sayChildrenStopped = "Stopped the children."
	sayAwaitsChildren  = "!undo does not work while children are at work. Wait for their results, or send !stop first."
)

// Decide says what an input does after DecideFirst's actions. A message that answers an open question, or that the
// agent refuses whatever the phase, is dealt with before it gets here.
func Decide(s State, in store.Input) Action {
	switch request := in.Request().(type) {
	case store.StopRequest:
		return decideStop(s, in)
	case store.ForgetRequest:
		return decideForget(s, in)
	case store.UndoRequest:
		if s.busy() {
			return Action{Acknowledge, sayNoUndo}
		}
		if s.Children {
			return Action{Acknowledge, sayAwaitsChildren}
		}
		return Action{Do: Undo}
	case store.RestartRequest:
		if s.Phase.HasTurn() {
			return Action{Do: RestartAfterTurn}
		}
		return Action{Do: Restart}
	case store.ResultRequest:
		return Action{LogResult, request.Text}
	case store.ShareRequest:
		return Action{Do: Share}
	case store.EraseRequest:
		return Action{Do: Erase}
	default:
		return decideMessage(s, in)
	}
}

// After gives the pass as it stands once an action has been carried out.
func (p Pass) After(in store.Input, a Action) Pass {
	switch {
	case a.Do == Withdraw:
		p.Ahead = nil
	case in.Kind == store.InputForget && a.Do != Forget:
		p.BehindForget = true
	case in.Kind == store.InputMessage && (a.Do == Wait || a.Do == Interrupt || a.Do == Steer):
		p.Ahead = append(slices.Clip(p.Ahead), in)
	}
	return p
}

// busy reports whether a turn is running or due before the input at hand.
func (s State) busy() bool { return s.Phase.HasTurn() || len(s.Pass.Ahead) > 0 }

func decideMessage(s State, in store.Input) Action {
	switch {
	case s.Outdated, in.Message.V.IsPullNews() && s.busy():
		// The turns ahead may change what a pull request's news is about.
		return Action{Do: TakeBack}
	case !s.Phase.HasTurn() && s.Phase != Moving && !s.Draining:
		return Action{Do: Admit}
	case s.Pass.BehindForget, in.Message.V.IsFollowUp():
		// A follow-up neither interrupts nor joins a turn, and has nobody to tell that it waits.
		return Action{Do: Wait}
	case s.Pass.StartedTurn && s.OnMessage == route.Steer:
		// Were it left waiting, a later message would be steered in ahead of it.
		return decideMidTurn(s, in)
	case in.State == store.InputWaiting, s.Phase == Moving, s.HandsOver:
		return Action{Do: Wait}
	case s.Draining:
		return Action{Wait, sayDraining}
	case s.Pass.StartedTurn:
		return Action{Wait, sayWaiting}
	default:
		return decideMidTurn(s, in)
	}
}

func decideMidTurn(s State, in store.Input) Action {
	effect := route.MidTurn(s.OnMessage, in.Message.V, in.Reason, s.Turn.Running)
	if effect == route.Steer && !canSteer(s, in.Message.V) {
		effect = route.Queue
	}
	if s.Turn.Scheduled && effect != route.Busy {
		// The reply is about a result that is still to come.
		effect = route.Queue
	}
	switch {
	case s.Phase == Ending, effect == route.Queue && in.State == store.InputWaiting:
		// The sender has been told already, or their turn is about to come.
		return Action{Do: Wait}
	case effect == route.Busy:
		return Action{Decline, sayBusy}
	case effect == route.Queue:
		return Action{Wait, sayWaiting}
	case effect == route.Steer:
		return Action{Do: Steer}
	}
	if queue := append(slices.Clip(s.Pass.Ahead), in); NextTurn(queue) < len(queue) {
		// Someone else's turn comes first.
		return Action{Interrupt, sayWaiting}
	}
	return Action{Do: Interrupt}
}

// canSteer keeps a message from overtaking one that waits, from being answered elsewhere than it was asked, and from
// reaching another person's files or connections. A follow-up takes none, since its answer may go to a pull request.
func canSteer(s State, m chat.Inbound) bool {
	overtakes := slices.ContainsFunc(s.Pass.Ahead, func(ahead store.Input) bool {
		return !slices.Contains(s.Turn.Offered, ahead.ID)
	})
	return !overtakes && m.Via == s.Turn.Via && s.Turn.isOpenTo(m.Sender.ID)
}

// isOpenTo reports whether a person may direct the turn while it runs.
func (t Turn) isOpenTo(who chat.PersonID) bool {
	speakersOwn := t.Personal || t.PerPerson || t.Held
	return !t.FollowUp && (who == t.Speaker || !speakersOwn)
}

// NextTurn counts the messages at the front of a queue that one turn takes: those that one speaker sent in a row, to be
// answered in one place. A follow-up has a turn to itself.
func NextTurn(queue []store.Input) int {
	first := queue[0].Message.V
	for i, in := range queue {
		m := in.Message.V
		alike := m.Sender.ID == first.Sender.ID && m.Via == first.Via && m.FollowUp == first.FollowUp
		if in.Kind != store.InputMessage || !alike {
			return i
		}
	}
	return len(queue)
}

func decideStop(s State, in store.Input) Action {
	m := in.Message.V
	isInterrupter := func(ahead store.Input) bool { return ahead.ID == s.Turn.Interrupter }
	switch {
	case s.Phase == Ending && slices.ContainsFunc(s.Pass.Ahead, isInterrupter):
		// The stop is for the turn that takes over.
		return Action{Do: StopReading}
	case !s.Phase.HasTurn() && len(s.Pass.Ahead) > 0:
		return Action{Withdraw, sayWithdrawn}
	case !s.Phase.HasTurn() && s.Children:
		return Action{Complete, sayChildrenStopped}
	case !s.Phase.HasTurn() && s.Cancelled:
		return Action{Do: Acknowledge}
	case !s.Phase.HasTurn():
		return Action{Acknowledge, sayIdle}
	case m.Late && m.SentAt.Before(s.Turn.AskedAt):
		// The stop was meant for an earlier turn.
		return Action{Do: Acknowledge}
	case in.Reason == route.Command && m.Thread.Surface == chat.API:
		// The sender follows no turn, and so would not see its ending.
		return Action{Do: StopTurnAndLog}
	default:
		return Action{Do: StopTurn}
	}
}

// decideForget stops the running turn, lets the messages ahead have theirs, and only then drops the memory.
func decideForget(s State, in store.Input) Action {
	switch {
	case !s.busy():
		return Action{Do: Forget}
	case s.Phase.HasTurn() && in.State != store.InputWaiting:
		return Action{Do: StopTurnToForget}
	default:
		return Action{Do: Wait}
	}
}
