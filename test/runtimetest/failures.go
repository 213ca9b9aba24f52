package runtimetest

import (
	"slices"
	"sync/atomic"
	"testing"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/test/scripted"
)

// SortsFailures checks that a program's own word gives the cause that the gateway would, since no gateway sees a plan's
// calls. It skips the slow problems, which the program would try again with pauses.
func SortsFailures(t *testing.T, program runtime.Runtime, provider model.Provider, slow ...scripted.Problem) {
	var problem atomic.Pointer[scripted.Problem]
	r := newScriptedRig(t, program, provider, func(c *scripted.Call) {
		if p := problem.Load(); p != nil {
			c.Refuse(*p)
			return
		}
		c.Say("Half")
		c.RunOut()
	})
	r.start()
	want := func(cause fault.Cause) {
		t.Helper()
		if f := r.until(r.prompt("Go on."), nil).done.Failure; f == nil || f.Cause != cause {
			t.Errorf("got %+v, want %s", f, cause)
		}
	}
	want(fault.Cut)
	for _, row := range []struct {
		problem scripted.Problem
		cause   fault.Cause
	}{
		{scripted.NoCredit, fault.NoCredit},
		{scripted.UnknownModel, fault.UnknownModel},
		{scripted.Forbidden, fault.Forbidden},
		{scripted.BadImage, fault.BadMedia},
		{scripted.TooLarge, fault.TooLarge},
		{scripted.ForeignReasoning, fault.BadHistory},
		{scripted.Flagged, fault.Declined},
		{scripted.ContextFull, fault.ContextFull},
	} {
		if !slices.Contains(slow, row.problem) {
			problem.Store(&row.problem)
			want(row.cause)
		}
	}
}
