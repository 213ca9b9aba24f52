package runtimetest

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
	"parley/test/scripted"
)

// RetriesOnAPlan checks that a program which no gateway helps tries again by itself, and says why.
func RetriesOnAPlan(t *testing.T, program runtime.Runtime, provider model.Provider) {
	var calls atomic.Int32
	r := newScriptedRig(t, program, provider, func(c *scripted.Call) {
		switch call := calls.Add(1); {
		case call <= 2:
			c.Refuse(scripted.ServerError)
		case call == 3:
			c.Say("Back.")
		default:
			c.RetryAfter("75")
			c.Refuse(scripted.RateLimited)
		}
	})
	r.signIn()
	r.start()

	a := r.prompt("hello")
	causes := r.retries(a, func([]fault.Cause) bool { return a.done != nil })
	if a.text() != "Back." || !slices.Equal(slices.Compact(causes), []fault.Cause{fault.Down}) {
		t.Errorf("got %q and %+v, after retries for %v", a.text(), a.done.Failure, causes)
	}

	a = r.prompt("again")
	causes = r.retries(a, func(so []fault.Cause) bool { return len(so) > 0 || a.done != nil })
	if !slices.Equal(causes, []fault.Cause{fault.RateLimited}) {
		t.Fatalf("a long retry-after gave %+v, after retries for %v", a.done, causes)
	}
	if err := r.session.Interrupt(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.until(a, nil)
	if !a.done.Interrupted {
		t.Errorf("the wait ended as %+v", *a.done)
	}
}

// signIn gives either program a plan's login, which holds the rig's token.
func (r *rig) signIn() {
	const claude = `{"claudeAiOauth":{"accessToken":%q,"refreshToken":"dummy","expiresAt":%d,` +
		`"scopes":["user:inference"],"subscriptionType":"max"}}`
	r.spec.Plan = true
	for name, login := range map[string][]byte{
		".credentials.json": fmt.Appendf(nil, claude, r.spec.Token, time.Now().AddDate(1, 0, 0).UnixMilli()),
		"auth.json":         fmt.Appendf(nil, `{"OPENAI_API_KEY":%q}`, r.spec.Token),
	} {
		if err := r.spec.Box.WriteFile(r.Context(), sandbox.Login, name, login); err != nil {
			r.Fatal(err)
		}
	}
}

// retries reads events until enough reports true, and returns the causes of the program's retries.
func (r *rig) retries(a *answer, enough func([]fault.Cause) bool) (causes []fault.Cause) {
	for !enough(causes) {
		select {
		case e := <-r.session.Events():
			if retrying, ok := e.(runtime.Retrying); ok {
				causes = append(causes, retrying.Cause)
			}
			r.fold(a, e)
		case <-time.After(sandboxtest.Patience):
			r.Fatalf("nothing more came after retries for %v", causes)
		}
	}
	return causes
}
