package phase

import (
	"slices"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/store"
)

var askedAt = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// input is a new input from Ana that mentions the agent, sent after the running turn's message.
func input(request store.Request, changes ...func(*store.Input)) store.Input {
	in := store.NewInput{Request: request, Reason: route.Mentioned, Message: chat.Inbound{
		Sender: chat.Person{ID: "ana"}, SentAt: askedAt.Add(time.Second),
	}}.Row()
	for _, change := range changes {
		change(&in)
	}
	return in
}

func message(changes ...func(*store.Input)) store.Input {
	return input(store.AnswerRequest{}, changes...)
}

func fromBen(in *store.Input)   { in.Message.V.Sender.ID = "ben" }
func waiting(in *store.Input)   { in.State = store.InputWaiting }
func elsewhere(in *store.Input) { in.Message.V.Via = "a review comment" }

// running is the state during a turn of Ana's.
func running(setting route.OnMessage, changes ...func(*State)) State {
	s := State{Phase: Running, OnMessage: setting, Turn: Turn{Running: route.Running{Speaker: "ana", AskedAt: askedAt}}}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func behind(ahead ...store.Input) func(*State) { return func(s *State) { s.Pass.Ahead = ahead } }
func ending(s *State)                          { s.Phase = Ending }
func justStarted(s *State)                     { s.Pass.StartedTurn = true }
func draining(s *State)                        { s.Draining = true }
func personal(s *State)                        { s.Turn.Personal = true }

type decision struct {
	name  string
	state State
	input store.Input
	want  Action
}

func check(t *testing.T, table []decision) {
	t.Helper()
	for _, row := range table {
		if got := Decide(row.state, row.input); got != row.want {
			t.Errorf("%s: got %+v, want %+v", row.name, got, row.want)
		}
	}
}

var (
	waitSilently = Action{Do: Wait}
	waitAndSay   = Action{Wait, sayWaiting}
)

func TestEveryPhaseHasAnActionForEveryInput(t *testing.T) {
	phases := []Phase{Asleep, WaitingForAgent, WaitingForRoom, Running, Ending, Warm, Moving}
	if len(phases) != len(names) {
		t.Fatalf("this table has %d phases, and the package %d", len(phases), len(names))
	}
	const (
		admit, ack, log = Admit, Acknowledge, LogResult
		stop, forget    = StopTurn, StopTurnToForget
	)
	table := map[store.Request][]Verb{
		store.AnswerRequest{}:  {admit, admit, admit, Interrupt, Wait, admit, Wait},
		store.StopRequest{}:    {ack, ack, ack, stop, stop, ack, ack},
		store.ForgetRequest{}:  {Forget, Forget, Forget, forget, forget, Forget, Forget},
		store.UndoRequest{}:    {Undo, Undo, Undo, ack, ack, Undo, Undo},
		store.RestartRequest{}: {Restart, Restart, Restart, RestartAfterTurn, RestartAfterTurn, Restart, Restart},
		store.ShareRequest{}:   {Share, Share, Share, Share, Share, Share, Share},
		store.ResultRequest{}:  {log, log, log, log, log, log, log},
		store.EraseRequest{}:   {Erase, Erase, Erase, Erase, Erase, Erase, Erase},
	}
	for request, verbs := range table {
		for i, p := range phases {
			state := running(route.Interrupt, func(s *State) { s.Phase = p })
			if got := Decide(state, input(request)).Do; got != verbs[i] {
				t.Errorf("%T while %s: got %q, want %q", request, p, got, verbs[i])
			}
			endsOtherWork := request == store.StopRequest{} || request == store.ForgetRequest{}
			if first := DecideFirst(state, input(request)); len(first) > 0 != endsOtherWork {
				t.Errorf("%T while %s: first does %v", request, p, first)
			}
		}
	}
}

func TestTURN5WhatAMessageDoesToARunningTurn(t *testing.T) {
	offered := message(waiting)
	onItsWay := func(s *State) { s.Turn.Offered = []string{offered.ID} }
	check(t, []decision{
		{"interrupt", running(route.Interrupt), message(), Action{Do: Interrupt}},
		{"interrupt behind another speaker", running(route.Interrupt, behind(message(fromBen))), message(),
			Action{Interrupt, sayWaiting}},
		{"interrupt behind the same speaker", running(route.Interrupt, behind(message())), message(), Action{Do: Interrupt}},
		{"queue", running(route.Queue), message(), waitAndSay},
		{"queue, told already", running(route.Queue), message(waiting), waitSilently},
		{"busy", running(route.Busy), message(), Action{Decline, sayBusy}},
		{"busy, but the turn is ending", running(route.Busy, ending), message(), waitSilently},
		{"steer", running(route.Steer), message(), Action{Do: Steer}},
		{"steer by another", running(route.Steer), message(fromBen), Action{Do: Steer}},
		{"steer by another into a personal turn", running(route.Steer, personal), message(fromBen), waitAndSay},
		{"steer by the speaker into a personal turn", running(route.Steer, personal), message(), Action{Do: Steer}},
		{"steer from elsewhere", running(route.Steer), message(elsewhere), waitAndSay},
		{"steer behind one that waits", running(route.Steer, behind(message(waiting))), message(), waitAndSay},
		{"steer behind one on its way", running(route.Steer, behind(offered), onItsWay), message(), Action{Do: Steer}},
	})
}

func TestTURN4AMessageThatWasThereBeforeTheTurnDoesNotInterruptIt(t *testing.T) {
	check(t, []decision{
		{"new", running(route.Interrupt, justStarted), message(fromBen), waitAndSay},
		{"told already", running(route.Interrupt, justStarted), message(fromBen, waiting), waitSilently},
		{"it can still steer", running(route.Steer, justStarted), message(fromBen, waiting), Action{Do: Steer}},
	})
}

func TestTURN4OneTurnTakesOneSpeakersMessagesInARow(t *testing.T) {
	for want, queue := range map[int][]store.Input{
		1: {message(), message(fromBen), message()},
		2: {message(), message(), input(store.StopRequest{}), message()},
		3: {message(), message(), message(), message(elsewhere)},
		4: {message(), message(), message(), message()},
	} {
		if got := NextTurn(queue); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestTURN13NoTurnStartsWhileTheServerStops(t *testing.T) {
	check(t, []decision{
		{"warm", State{Phase: Warm, Draining: true}, message(), Action{Wait, sayDraining}},
		{"running", running(route.Interrupt, draining), message(), Action{Wait, sayDraining}},
		{"another node carries on", State{Phase: Warm, Draining: true, HandsOver: true}, message(), waitSilently},
	})
}

func TestTURN6WhatAStopIsFor(t *testing.T) {
	stop, interrupter := store.StopRequest{}, message(waiting)
	late := func(in *store.Input) {
		in.Message.V.Late = true
		in.Message.V.SentAt = askedAt.Add(-time.Second)
	}
	typedInTheAPI := func(in *store.Input) {
		in.Reason = route.Command
		in.Message.V.Thread.Surface = chat.API
	}
	interrupted := func(s *State) { s.Turn.Interrupter = interrupter.ID }
	waitingForRoom := State{Phase: WaitingForRoom, Pass: Pass{Ahead: []store.Input{message(waiting)}}}
	check(t, []decision{
		{"nothing runs", State{Phase: Warm}, input(stop), Action{Acknowledge, sayIdle}},
		{"a message waits for room", waitingForRoom, input(stop), Action{Withdraw, sayWithdrawn}},
		{"sent before the turn", running(route.Queue), input(stop, late), Action{Do: Acknowledge}},
		{"typed in the API", running(route.Queue), input(stop, typedInTheAPI), Action{Do: StopTurnAndLog}},
		{"behind an interruption", running(route.Interrupt, ending, behind(interrupter), interrupted), input(stop),
			Action{Do: StopReading}},
		{"behind another message", running(route.Queue, ending, behind(message())), input(stop), Action{Do: StopTurn}},
	})
}

func TestTURN6CMD5AllThatStopAndNewDo(t *testing.T) {
	const children, reminder, result, runs = StopChildren, CancelReminder, CancelReminderAsResult, StopRuns
	inSlack := func(in *store.Input) { in.Message.V.Thread.Surface = "slack" }
	inTheAPI := func(in *store.Input) { in.Message.V.Thread.Surface = chat.API }
	stop, forget := input(store.StopRequest{}, inSlack), input(store.ForgetRequest{}, inSlack)
	warm, turn := State{Phase: Warm}, running(route.Queue)
	waitingForRoom := State{Phase: WaitingForRoom, Pass: Pass{Ahead: []store.Input{message(waiting)}}}
	for _, row := range []struct {
		name  string
		state State
		input store.Input
		// finds is the action that has something to end.
		finds Verb
		want  []Verb
		say   string
	}{
		{"stop with nothing to end", warm, stop, "", []Verb{children, result, runs, Acknowledge}, sayIdle},
		{"stop with children", warm, stop, children, []Verb{children, result, runs, Complete}, sayChildrenStopped},
		{"stop with a reminder", warm, stop, result, []Verb{children, result, runs, Acknowledge}, ""},
		{"stop beside a run", warm, stop, runs, []Verb{children, result, runs, Acknowledge}, ""},
		{"stop in a turn", turn, stop, children, []Verb{children, reminder, runs, StopTurn}, ""},
		{"stop while waiting", waitingForRoom, stop, reminder, []Verb{children, reminder, runs, Withdraw}, sayWithdrawn},
		{"stop in a child", State{Phase: Warm, IsChild: true}, stop, "", []Verb{result, runs, Acknowledge}, sayIdle},
		{"stop in the API", warm, input(store.StopRequest{}, inTheAPI), "", []Verb{children, result, Acknowledge}, sayIdle},
		{"new", warm, forget, children, []Verb{children, reminder, Forget}, ""},
		{"new in a turn", turn, forget, reminder, []Verb{children, reminder, StopTurnToForget}, ""},
		{"new while waiting", waitingForRoom, forget, "", []Verb{children, reminder, Wait}, ""},
	} {
		state := row.state
		var got []Verb
		for _, action := range DecideFirst(state, row.input) {
			got = append(got, action.Do)
			if action.Do == row.finds {
				state = state.Ended(action)
			}
		}
		last := Decide(state, row.input)
		got = append(got, last.Do)
		if !slices.Equal(got, row.want) || last.Say != row.say {
			t.Errorf("%s: got %q and %q, want %q and %q", row.name, got, last.Say, row.want, row.say)
		}
	}
}

func TestCMD5NewWaitsForEarlierMessagesAndHoldsLaterOnesBack(t *testing.T) {
	forget := input(store.ForgetRequest{})
	state := running(route.Interrupt)
	state.Pass = state.Pass.After(forget, Decide(state, forget))
	waitingForRoom := State{Phase: WaitingForRoom, Pass: Pass{Ahead: []store.Input{message()}}}
	check(t, []decision{
		{"a message behind it", state, message(), waitSilently},
		{"it stops only one turn", running(route.Queue), input(store.ForgetRequest{}, waiting), waitSilently},
		{"behind a message", waitingForRoom, forget, waitSilently},
	})
	if after := (Pass{}).After(forget, Action{Do: Forget}); after.BehindForget {
		t.Error("a !new that is done still holds messages back")
	}
}

func TestLIFE9AThreadHearsOfEachObstacleOnceAndSoDoesEachNewMessage(t *testing.T) {
	for _, row := range []struct {
		input               store.Input
		obstacle, announced Obstacle
		phase               Phase
		say                 string
	}{
		{message(), NodeFull, None, WaitingForRoom, obstacleSay[NodeFull]},
		{message(waiting), NodeFull, NodeFull, WaitingForRoom, ""},
		{message(), NodeFull, NodeFull, WaitingForRoom, obstacleSay[NodeFull]},
		{message(waiting), DiskFull, NodeFull, WaitingForRoom, obstacleSay[DiskFull]},
		{message(), RoomSoon, None, WaitingForRoom, ""},
		{message(), AgentAhead, None, WaitingForAgent, ""},
	} {
		next, action := Blocked(row.input, row.obstacle, row.announced)
		if next != row.phase || action != (Action{Wait, row.say}) {
			t.Errorf("obstacle %d after %d: got %s and %+v", row.obstacle, row.announced, next, action)
		}
	}
}

func TestLIFE2WhenAConversationStaysWarm(t *testing.T) {
	for _, row := range []struct {
		from Phase
		rest Rest
		want Phase
	}{
		{Warm, Rest{WarmTimeLeft: true}, Warm},
		{Warm, Rest{}, Asleep},
		{Warm, Rest{WarmTimeLeft: true, SlotWanted: true}, Asleep},
		{Warm, Rest{WarmTimeLeft: true, Closed: true}, Asleep},
		{Warm, Rest{WarmTimeLeft: true, Draining: true}, Asleep},
		{Running, Rest{Draining: true}, Running},
		{Moving, Rest{WarmTimeLeft: true, MessagesWaiting: true}, Moving},
		{WaitingForRoom, Rest{MessagesWaiting: true}, WaitingForRoom},
		{WaitingForRoom, Rest{MessagesWaiting: true, Draining: true}, Asleep},
		{WaitingForAgent, Rest{WarmTimeLeft: true}, Warm},
	} {
		if got := Settle(row.from, row.rest); got != row.want {
			t.Errorf("%s with %+v: got %s, want %s", row.from, row.rest, got, row.want)
		}
	}
}

func TestPLAN9PLAN10AReminderAndAReplyToARunWaitForTheRunningTurn(t *testing.T) {
	reminder := message(func(in *store.Input) { in.Message.V.FollowUp.Reminder = "id" })
	check(t, []decision{
		{"idle", State{Phase: Asleep}, reminder, Action{Do: Admit}},
		{"during a turn", running(route.Interrupt), reminder, Action{Do: Wait}},
		{"during a turn that turns messages away", running(route.Busy), reminder, Action{Do: Wait}},
		{"a reply to a run", running(route.Interrupt, func(s *State) { s.Turn.Scheduled = true }), message(), waitAndSay},
	})
}

func TestPULL5AFollowUpNeverWaitsOrInterruptsAndHasItsTurnToItself(t *testing.T) {
	followUp := message(func(in *store.Input) { in.Message.V.FollowUp.Tie = "tie" })
	takeBack := Action{Do: TakeBack}
	check(t, []decision{
		{"idle", State{Phase: Warm}, followUp, Action{Do: Admit}},
		{"outdated", State{Phase: Warm, Outdated: true}, followUp, takeBack},
		{"during a turn", running(route.Interrupt), followUp, takeBack},
		{"behind a message", State{Phase: WaitingForRoom, Pass: Pass{Ahead: []store.Input{message()}}}, followUp, takeBack},
		{"a steer into it", running(route.Steer, func(s *State) { s.Turn.FollowUp = true }), message(), waitAndSay},
	})
	if taken := NextTurn([]store.Input{followUp, message()}); taken != 1 {
		t.Errorf("its turn takes %d messages", taken)
	}
}
