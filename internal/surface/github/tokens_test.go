package github_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/surface"
	st "parley/test/surfacetest"
)

const commenting = "POST " + inRepo + "/issues/1/comments"

// asked opens an issue, and gives the address of its answer.
func asked(f *front, sink *st.Sink) chat.Address {
	f.Mention(false, "hello")
	return sink.Take()[0].Address
}

// failFor answers with a status for a while from now.
func failFor(d time.Duration, status int) func(st.Call) *st.Answer {
	until := time.Now().Add(d)
	return func(st.Call) *st.Answer {
		if time.Now().Before(until) {
			return new(st.Fail(status))
		}
		return nil
	}
}

func TestFORGE13ANewTokenIsTriedAgainWhileItSpreads(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound} {
		fronted(t, func(t *testing.T, f *front, sink *st.Sink) {
			to := asked(f, sink)
			f.on(commenting, failFor(2*time.Second, status))
			_, err := f.app.Post(t.Context(), to, "key", chat.View{Body: "Done."})
			if got := f.Answers(1); err != nil || len(got) != 1 || got[0] != "Done." || len(f.seen(minting)) != 1 {
				t.Errorf("after %d: %q with %d tokens, %v", status, got, len(f.seen(minting)), err)
			}

			start := time.Now()
			f.on("GET "+inRepo, failFor(2*time.Second, status))
			token, err := f.app.IssueToken(t.Context(), f.url, true)
			if took := time.Since(start); err != nil || !f.Grants(token, true) || took < 2*time.Second || took > 3*time.Second {
				t.Errorf("after %d: git got its token in %v, %v", status, took, err)
			}
		})
	}
}

func TestFORGE13ATokenThatIsNeverKnownFailsInSeconds(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, sink *st.Sink) {
		to, start := asked(f, sink), time.Now()
		f.always(commenting, st.Fail(http.StatusUnauthorized))
		_, err := f.app.Post(t.Context(), to, "key", chat.View{Body: "Done."})
		if surface.Classify(err).Fault != surface.Unauthorized || time.Since(start) > 6*time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
		if token := f.seen(commenting)[0].Token(); strings.Contains(err.Error(), token) {
			t.Errorf("the error shows the token: %v", err)
		}
	})
}

func TestFORGE13ATokenThatHasCeasedToBeGoodIsReplacedWithinTheCall(t *testing.T) {
	const reach = "GET /installation/repositories"
	kept := st.OK(`{"repositories":[{"full_name":"acme/app"}]}`)
	for name, c := range map[string]struct {
		status   int
		reached  st.Answer
		replaced bool
	}{
		"revoked":                      {http.StatusUnauthorized, kept, true},
		"a private repository is gone": {http.StatusNotFound, st.OK(`{"repositories":[]}`), true},
		"a public repository is gone":  {http.StatusForbidden, st.OK(`{"repositories":[]}`), true},
		"another has taken the name":   {http.StatusNotFound, st.OK(`{"repositories":[{"full_name":"acme/b"}]}`), true},
		"only the issue is gone":       {http.StatusNotFound, kept, false},
	} {
		fronted(t, func(t *testing.T, f *front, sink *st.Sink) {
			to := asked(f, sink)
			if _, err := f.app.Post(t.Context(), to, "first", chat.View{Body: "One."}); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
			old, start := f.seen(commenting)[0].Token(), time.Now()
			f.always(reach, c.reached)
			f.on(commenting, func(call st.Call) *st.Answer {
				if call.Token() == old {
					return new(st.Fail(c.status))
				}
				return nil
			})
			_, err := f.app.Post(t.Context(), to, "second", chat.View{Body: "Two."})
			if (err == nil) != c.replaced || (len(f.seen(minting)) == 2) != c.replaced || time.Since(start) > 0 {
				t.Errorf("%s: %d tokens in %v, %v", name, len(f.seen(minting)), time.Since(start), err)
			}
		})
	}
}

func TestFORGE14EachKindOfLimitIsThrottledForItsOwnTime(t *testing.T) {
	invalid := func(problem string) st.Answer {
		return st.Answer{Status: 422, Body: []byte(`{"message":"Validation Failed","errors":[` + problem + `]}`)}
	}
	fronted(t, func(t *testing.T, f *front, sink *st.Sink) {
		limit := func(status int, message, remaining string, more ...string) st.Answer {
			reset := fmt.Sprint(time.Now().Add(20 * time.Minute).Unix())
			header := http.Header{"X-Ratelimit-Remaining": {remaining}, "X-Ratelimit-Reset": {reset}, "Retry-After": more}
			return st.Answer{Status: status, Body: st.JSON(`{"message":%s}`, message), Header: header}
		}
		to := asked(f, sink)
		for name, c := range map[string]struct {
			answer st.Answer
			wait   time.Duration
		}{
			"the hour's":         {limit(403, "API rate limit exceeded", "0"), 20 * time.Minute},
			"the hour's, as 429": {limit(429, "API rate limit exceeded", "0"), 20 * time.Minute},
			"on bursts":          {limit(403, "You have exceeded a secondary rate limit.", "9"), time.Minute},
			"with its time":      {limit(403, "Slow down.", "9", "7"), 7 * time.Second},
			"a bare 429":         {st.Fail(429), time.Minute},
			"too quickly":        {invalid(`{"code":"custom","message":"was submitted too quickly"}`), time.Minute},
			"as plain text":      {invalid(`"was submitted too quickly"`), time.Minute},
			"by its code":        {invalid(`{"resource":"IssueComment","code":"abuse","field":"base"}`), time.Minute},
			"too long":           {invalid(`{"code":"custom","message":"Body is too long"}`), 0},
			"a quoted name":      {invalid(`{"code":"custom","message":"No label is named rate limit"}`), 0},
			"locked":             {limit(403, "Unable to create comment because issue is locked.", "9"), 0},
		} {
			f.always(commenting, c.answer)
			_, err := f.app.Post(t.Context(), to, "key", chat.View{Body: "Done."})
			want := surface.Throttled
			if c.wait == 0 {
				want = surface.Refused
			}
			if got := surface.Classify(err); got.Fault != want || got.RetryAfter != c.wait {
				t.Errorf("%s: %v for %v: %v", name, got.Fault, got.RetryAfter, err)
			}
			// The next call may be another installation's.
			if _, err := f.app.IsPublic(t.Context(), f.url); err != nil {
				t.Errorf("%s holds back the next call: %v", name, err)
			}
		}
	})
}

func TestFORGE15ARedirectLeadsNeitherOutOfTheRepositoryNorOffTheHost(t *testing.T) {
	fronted(t, func(t *testing.T, f *front, sink *st.Sink) {
		to := asked(f, sink)
		for _, away := range []string{
			f.URL + "/repositories/999/issues/1", f.URL + "/repos/acme/app-secrets/issues/1",
			"https://elsewhere.invalid" + inRepo + "/issues/1",
		} {
			f.always("GET "+inRepo+"/issues/1", redirect(http.StatusMovedPermanently, away))
			_, err := f.app.Issue(t.Context(), forge.Item{Repository: f.url, Number: 1})
			calls := f.seen("GET /repo")
			if last := calls[len(calls)-1].URL.String(); last == away || surface.Classify(err).Fault != surface.Refused {
				t.Errorf("%s was followed to %s, %v", away, last, err)
			}
		}

		// A client repeats a POST as a GET after a 301, whose success would pass for the post's.
		f.always(commenting, redirect(http.StatusMovedPermanently, f.URL+inRepo+"/issues/1/comments"))
		_, err := f.app.Post(t.Context(), to, "key", chat.View{Body: "Done."})
		if err == nil || surface.Classify(err).Fault != surface.Refused {
			t.Errorf("a post that was not made gives %v", err)
		}
	})
}
