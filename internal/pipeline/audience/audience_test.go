package audience

import (
	"errors"
	"testing"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/forge"
	"parley/internal/surface"
)

func TestROOM7APlaceOfWhichNothingIsKnownIsPrivate(t *testing.T) {
	for place, want := range map[Place]Scope{
		{}:                                     Members,
		{OpenToTeam: true}:                     Team,
		{Direct: true, OpenToTeam: true}:       Speaker,
		{HasOutsiders: true}:                   World,
		{Direct: true, HasOutsiders: true}:     World,
		{OpenToTeam: true, HasOutsiders: true}: World,
	} {
		if got := place.Scope(); got != want {
			t.Errorf("%+v: got %d, want %d", place, got, want)
		}
	}
}

func TestASK13AHeldTurnGetsAPassOnlyFromAnApproval(t *testing.T) {
	a := &Audience{}
	if pass, free := a.Pass(); !free || a.check(pass) != nil {
		t.Error("an ordinary turn got no pass")
	}
	a.held.Store(true)
	if pass, free := a.Pass(); free || a.check(pass) == nil {
		t.Error("a held turn got a pass unasked")
	}
	for _, outcome := range []event.Outcome{event.Approved, event.Denied, event.Expired, event.Withdrawn, event.Replied} {
		valid := a.check(a.PassFor(event.Decided{Outcome: outcome})) == nil
		if valid != (outcome == event.Approved) {
			t.Errorf("the outcome %q gave a pass that is valid: %v", outcome, valid)
		}
	}
}

// The audience here has no outlets, so any call that got past its check would panic.
func TestASK13NothingLeavesWithoutThisTurnsPass(t *testing.T) {
	a := &Audience{}
	anotherTurns, _ := (&Audience{}).Pass()
	for _, pass := range []Pass{{}, anotherTurns} {
		_, pullErr := a.OpenPullRequest(t.Context(), pass, nil, "", forge.NewPullRequest{})
		sendErr := a.Send(t.Context(), pass, Destination{}, "")
		postErr := a.Post(t.Context(), pass, Line{})
		host, pull := surface.ForgeApp{}, forge.Item{}
		_, commentErr := a.Comment(t.Context(), pass, host, chat.Address{}, "")
		_, reviewErr := a.Review(t.Context(), pass, host, pull, forge.NewReview{})
		for _, err := range []error{
			pullErr, sendErr, postErr, commentErr, reviewErr,
			a.UpdatePullRequest(t.Context(), pass, host, pull, forge.Update{}),
			a.Resolve(t.Context(), pass, host, pull, ""),
			a.Merge(t.Context(), pass, host, pull, forge.Merge{}),
		} {
			if !errors.Is(err, ErrNoPass) {
				t.Errorf("got %v", err)
			}
		}
	}
}
