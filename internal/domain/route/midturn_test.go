package route

import (
	"testing"
	"time"

	"parley/internal/domain/chat"
)

func TestTURN5TheDefaultDependsOnTheSurface(t *testing.T) {
	for _, c := range []struct {
		setting OnMessage
		steers  bool
		want    OnMessage
	}{
		{"", false, Interrupt},
		{"", true, Steer},
		{Queue, false, Queue},
		{Interrupt, true, Interrupt},
	} {
		if got := c.setting.On(chat.Limits{Steers: c.steers}); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// midTurnCase gives what a message does with the settings interrupt and steer.
type midTurnCase struct {
	name               string
	message            chat.Inbound
	why                Reason
	turn               Running
	interrupts, steers OnMessage
}

// checkMidTurn also expects that the settings queue and busy have no exceptions.
func checkMidTurn(t *testing.T, cases []midTurnCase) {
	t.Helper()
	for _, c := range cases {
		outcomes := map[OnMessage]OnMessage{Interrupt: c.interrupts, Steer: c.steers, Queue: Queue, Busy: Busy}
		for setting, want := range outcomes {
			if got := MidTurn(setting, c.message, c.why, c.turn); got != want {
				t.Errorf("%s, with the setting %s: got %q, want %q", c.name, setting, got, want)
			}
		}
	}
}

var (
	fromMia  = chat.Inbound{Sender: chat.Person{ID: mia}}
	fromTom  = chat.Inbound{Sender: chat.Person{ID: tom}}
	miasTurn = Running{Speaker: mia}
)

func TestTURN5WhatAMessageDoesToARunningTurn(t *testing.T) {
	withFile := chat.Inbound{Sender: fromMia.Sender, Files: []chat.File{{Name: "a.txt"}}}
	miaPays := Running{Speaker: mia, PerPerson: true}
	checkMidTurn(t, []midTurnCase{
		{"the speaker's reply", fromMia, OwnThread, miasTurn, Interrupt, Steer},
		{"another person's reply", fromTom, OwnThread, miasTurn, Queue, Steer},
		{"another person's mention", fromTom, Mentioned, miasTurn, Interrupt, Steer},
		{"an open approval", fromMia, Mentioned, Running{Speaker: mia, Approving: true}, Queue, Steer},
		{"the speaker's own login", fromMia, OwnThread, miaPays, Interrupt, Steer},
		{"another person's login", fromTom, Mentioned, miaPays, Interrupt, Queue},
		{"a message with a file", withFile, OwnThread, miasTurn, Interrupt, Queue},
	})
}

func TestTURN5AMessageThatWasOvertakenDoesNotInterrupt(t *testing.T) {
	sent := time.Unix(100, 0)
	m := chat.Inbound{Sender: fromMia.Sender, SentAt: sent}
	checkMidTurn(t, []midTurnCase{
		{"older than the turn's", m, Mentioned, Running{Speaker: mia, AskedAt: sent.Add(time.Second)}, Queue, Steer},
		{"as old", m, Mentioned, Running{Speaker: mia, AskedAt: sent}, Interrupt, Steer},
		{"newer", m, Mentioned, Running{Speaker: mia, AskedAt: sent.Add(-time.Second)}, Interrupt, Steer},
	})
}

func TestTURN15AWakeWaitsItsTurnAndAnyoneCanInterruptIt(t *testing.T) {
	woken := Running{Speaker: chat.Platform.ID}
	checkMidTurn(t, []midTurnCase{
		{"a second wake", chat.Inbound{Sender: chat.Platform}, Woken, woken, Queue, Queue},
		{"a reply to a wake", fromTom, OwnThread, woken, Interrupt, Steer},
	})
}

func TestCMD1ACommandThatNeedsATurnWaitsForOne(t *testing.T) {
	checkMidTurn(t, []midTurnCase{{"the speaker's command", fromMia, Command, miasTurn, Queue, Queue}})
}

func TestASK13AHeldTurnTakesNoSteering(t *testing.T) {
	held := Running{Speaker: mia, Held: true}
	checkMidTurn(t, []midTurnCase{{"the speaker's reply", fromMia, OwnThread, held, Interrupt, Queue}})
}
