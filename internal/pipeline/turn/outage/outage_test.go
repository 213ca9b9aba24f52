package outage_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/gateway/model"
)

const (
	waiting, waited = "waiting true", "waiting false"
	noCredit        = `{"error":{"type":"insufficient_quota","code":"insufficient_quota"}}`
	unknownModel    = `{"type":"error","error":{"type":"not_found_error","message":"model: x"}}`
)

// outages are the failures that come before any of an answer.
var outages = map[string]reply{
	"529":                fails(529, "{}"),
	"503":                fails(503, "<html>"),
	"500":                fails(500, "{}", "X-Should-Retry", "false"),
	"refused connection": func(*http.Request) (*http.Response, error) { return nil, syscall.ECONNREFUSED },
	"error event":        streams(overloaded),
	"empty stream":       streams(""),
	"no answer":          hangs,
	"no event":           stalls(": keep-alive\n\n"),
}

func TestWAIT1ACallIsSentAgainUntilTheProviderIsBack(t *testing.T) {
	for name, bad := range outages {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, first(until(4*time.Minute, bad)))
			r.wantAnswer()
			r.wantElapsed(4*time.Minute, 5*time.Minute)
			r.wantTold(waiting, waited)
			if len(r.calls) != 1 || r.calls[0].Unserved || r.calls[0].Cause != fault.None || r.calls[0].Tokens.Input != 7 {
				t.Errorf("metered %+v", r.calls)
			}
		})
	}
}

func TestWAIT1TheWaitEndsAfterTenMinutes(t *testing.T) {
	for name, bad := range outages {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, first(bad))
			if w := r.call(); w.Code != http.StatusBadRequest || w.Header().Get("X-Should-Retry") != "false" {
				t.Errorf("a program would try again after %d %v", w.Code, w.Header())
			}
			r.wantElapsed(10*time.Minute, 10*time.Minute)
			r.wantTold(waiting, "failed first down", waited)
			if len(r.sent) < 3 || len(r.sent) > 35 || !r.calls[0].Unserved {
				t.Errorf("%d attempts, metered as %+v", len(r.sent), r.calls)
			}
		})
	}
}

func TestWAIT1EachOutageHasItsOwnTenMinutes(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r := newRig(t, first(nil))
		for range 3 {
			r.replies["first"] = until(9*time.Minute, fails(503, ""))
			r.wantAnswer()
		}
		// The program does not make this call again.
		r.replies["first"] = streams(start)
		r.call()
		time.Sleep(time.Hour)
		r.replies["first"] = until(9*time.Minute, fails(503, ""))
		r.wantAnswer()
	})
}

func TestWAIT2RetryAfterIsKeptTo(t *testing.T) {
	// A simulated clock begins at midnight on 1 January 2000.
	const date = "Sat, 01 Jan 2000 00:01:15 GMT"
	for _, c := range []struct {
		header, value string
		least, most   time.Duration
	}{
		{"Retry-After", "75", 75 * time.Second, 75 * time.Second},
		{"Retry-After", date, 75 * time.Second, 75 * time.Second},
		{"Retry-After-Ms", "2500.5", 2500 * time.Millisecond, 2501 * time.Millisecond},
		{"Retry-After", "0", time.Millisecond, time.Second},
		{"Retry-After", "-5", time.Millisecond, time.Second},
		{"Retry-After", "NaN", time.Millisecond, time.Second},
		{"Retry-After", "soon", time.Millisecond, time.Second},
	} {
		simulate(t, c.value, func(t *testing.T) {
			r := newRig(t, first(until(time.Millisecond, fails(429, "{}", c.header, c.value))))
			r.wantAnswer()
			r.wantElapsed(c.least, c.most)
		})
	}
}

func TestWAIT2WhatWillNotPassInTimeIsNotWaitedFor(t *testing.T) {
	for name, c := range map[string]struct {
		reply reply
		told  []string
	}{
		"an hour":     {fails(429, "{}", "Retry-After", "3600"), []string{"failed first rate_limited"}},
		"for ever":    {fails(429, "{}", "Retry-After", "1e300"), []string{"failed first rate_limited"}},
		"no credit":   {fails(429, noCredit), []string{"failed first no_credit"}},
		"bad key":     {fails(401, "{}"), []string{"failed first bad_key"}},
		"bad request": {fails(400, "{}"), nil},
		"forbidden":   {fails(403, "{}"), nil},
	} {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, first(c.reply))
			r.call()
			r.wantElapsed(0, 0)
			r.wantTold(c.told...)
		})
	}
}

func TestWAIT3AStreamThatKeepsBreakingIsOneOutageAndCostsNothing(t *testing.T) {
	later := func(rest io.Reader) (*http.Response, error) {
		return stream(io.MultiReader(strings.NewReader(start), rest)), nil
	}
	for name, bad := range map[string]reply{
		"cut":         func(*http.Request) (*http.Response, error) { return later(iotest.ErrReader(syscall.ECONNRESET)) },
		"error event": func(*http.Request) (*http.Response, error) { return later(strings.NewReader(overloaded)) },
		"early end":   streams(start),
		"silence":     stalls(start),
	} {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, first(bad))
			// The caller is a program that calls again at once, for ever.
			for range 100 {
				r.call()
			}
			r.wantElapsed(10*time.Minute, 10*time.Minute+time.Second)
			served := slices.ContainsFunc(r.calls, func(c model.Call) bool { return !c.Unserved })
			if !slices.Contains(r.told, "failed first down") || len(r.sent) > 35 || served {
				t.Errorf("%d attempts, metered as %+v; told %q", len(r.sent), r.calls, r.told)
			}
		})
	}
}

func TestWAIT3AProgramGoesOnOnlyAfterAnAnswerHasBroken(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r := newRig(t, first(streams(start)))
		got := []bool{r.router.GoOn(fault.Down)}
		r.call()
		got = append(got, r.router.GoOn(fault.Down), r.router.GoOn(fault.Down))
		r.call()
		got = append(got, r.router.GoOn(fault.ContextFull))
		if want := []bool{false, true, false, false}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestWAIT4ParallelCallsShareOneOutage(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r := newRig(t, first(fails(529, "")))
		var calls sync.WaitGroup
		for i := range 5 {
			calls.Go(func() {
				time.Sleep(time.Duration(i) * time.Minute)
				r.call()
			})
		}
		calls.Wait()
		r.wantElapsed(10*time.Minute, 10*time.Minute)
		if told := slices.Compact(r.told); !slices.Equal(told, []string{waiting, "failed first down", waited}) {
			t.Errorf("told %q", r.told)
		}
	})
}

func TestWAIT6ATurnMovesToTheNextProvider(t *testing.T) {
	for name, c := range map[string]struct {
		reply       reply
		least, most time.Duration
		since       string
	}{
		"529":           {fails(529, ""), 5 * time.Second, 10 * time.Second, "is down or out of reach"},
		"no answer":     {hangs, 90 * time.Second, 90 * time.Second, "is down or out of reach"},
		"retry-after":   {fails(429, "{}", "Retry-After", "75"), 0, 0, "is rate-limited"},
		"no credit":     {fails(429, noCredit), 0, 0, "has no credit left"},
		"bad key":       {fails(401, ""), 0, 0, "refused the login"},
		"forbidden":     {fails(403, ""), 0, 0, "does not allow the call"},
		"unknown model": {fails(404, unknownModel), 0, 0, "does not have the model"},
	} {
		simulate(t, name, func(t *testing.T) {
			r := newRig(t, first(c.reply), second(works))
			r.wantAnswer()
			r.wantAnswer()
			r.wantElapsed(c.least, c.most)
			lines := slices.DeleteFunc(r.told, func(s string) bool { return strings.HasPrefix(s, "waiting") })
			if want := "Switched to the provider second, since first " + c.since + "."; !slices.Equal(lines, []string{want}) {
				t.Errorf("told %q, want %q", lines, want)
			}
			if r.calls[0].Provider != "second" || r.calls[0].Cause != fault.None || r.router.TakeRestart() {
				t.Errorf("metered %+v, or the program must restart", r.calls)
			}
		})
	}
}

func TestWAIT6ATurnStaysForABlipABadRequestOrAnotherModel(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r := newRig(t, first(until(2*time.Second, fails(529, ""))), second(works))
		r.wantAnswer()
		r.replies["first"] = fails(400, "{}")
		statuses := []int{r.call().Code}
		r.replies["first"] = fails(404, unknownModel)
		statuses = append(statuses, r.callModel("a subagent's").Code)
		if slices.Contains(r.sent, "second") || !slices.Equal(statuses, []int{400, 404}) {
			t.Errorf("sent to %q, and got %v", r.sent, statuses)
		}
	})
}

func TestWAIT6WhenAllAreDownEachIsTriedUntilOneIsBack(t *testing.T) {
	for back := range 3 {
		simulate(t, fmt.Sprint(back), func(t *testing.T) {
			down := fails(503, "")
			providers := []upstream{first(down), second(down), {"third", model.KindAnthropic, down}}
			providers[back].reply = until(8*time.Minute, down)
			r := newRig(t, append(providers, upstream{"keyless", model.KindAnthropic, fails(401, "")})...)
			r.wantAnswer()
			r.wantElapsed(8*time.Minute, 9*time.Minute)
			if tries := strings.Count(fmt.Sprint(r.sent), "keyless"); tries != 1 || len(r.sent) > 90 {
				t.Errorf("sent to %q", r.sent)
			}
		})
	}
	simulate(t, "none", func(t *testing.T) {
		r := newRig(t, first(fails(503, "")), second(fails(401, "")))
		r.call()
		r.wantElapsed(10*time.Minute, 10*time.Minute)
		r.wantTold(waiting, "failed first down", waited)
	})
}

func TestWAIT7AnotherKindOfProviderTakesARestartAndFewOfThem(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		down := fails(503, "")
		r := newRig(t, first(down), upstream{"second", model.KindFoundry, down})
		var restarts []string
		for !slices.ContainsFunc(r.told, func(s string) bool { return strings.HasPrefix(s, "failed") }) {
			r.call()
			if sent := r.sent[len(r.sent)-1]; sent != r.router.ProgramPayer().ID {
				t.Fatalf("a call went to %s, to which the program cannot speak", sent)
			}
			if r.router.TakeRestart() {
				restarts = append(restarts, r.router.ProgramPayer().ID)
			}
		}
		r.wantElapsed(10*time.Minute, 10*time.Minute)
		if len(restarts) < 3 || len(restarts) > 7 || restarts[0] != "second" || restarts[1] != "first" {
			t.Errorf("restarted for %q", restarts)
		}
	})
}

func TestAUTH3AFallbacksKeyNeverComesBack(t *testing.T) {
	simulate(t, "", func(t *testing.T) {
		r := newRig(t, first(fails(401, "")), second(fails(400, "bad call by sk-0123456789-second")))
		if got := r.call().Body.String(); got != "bad call by [secret]" {
			t.Errorf("got %q", got)
		}
	})
}
