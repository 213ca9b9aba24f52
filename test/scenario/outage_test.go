package scenario

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/github"
	"parley/test/slacktest"
)

// askMany starts turns that answer two seconds later, spread over the channels.
func (w *world) askMany(count int, channels ...string) (roots []message) {
	for i := range count {
		roots = append(roots, w.Say(ana, channels[i%len(channels)], w.echo.Mention()+" {wait 2s}{say done}"))
	}
	w.pass(time.Second)
	return roots
}

func (w *world) wantAnswered(roots []message) {
	w.Helper()
	for i, root := range roots {
		if posts := w.echo.Posts(root); len(posts) != 1 || posts[0].Body() != "done" {
			w.Fatalf("thread %d shows %q", i, posts)
		}
		w.wantStatus(root, "")
	}
}

func TestSHOW5AnAppBacksOffAsAWholeAndCatchesUpPromptly(t *testing.T) {
	for name, c := range map[string]struct {
		fault    slacktest.Fault
		answers  int
		channels []string
	}{
		"503s, in one channel": {slacktest.Fault{Status: 503}, 300, []string{general}},
		"an error code, in three": {
			slacktest.Fault{Code: "service_unavailable"}, 60, []string{general, slacktest.Help, slacktest.Private},
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.Unlimited()
				roots := w.askMany(c.answers, c.channels...)
				before := len(w.Calls(""))
				w.FailFor(70*time.Second, c.fault)
				w.pass(70 * time.Second)
				failed := len(w.Calls("")) - before
				w.Logf("%d calls failed in 70 s", failed)
				// The answers fall due at one instant, so some are on their way before the first has failed.
				if failed > 250+2*c.answers {
					w.Errorf("%d calls were made during the outage", failed)
				}
				w.pass(10 * time.Second)
				w.wantAnswered(roots)
			})
		})
	}
}

func TestSHOW5FailingThreadsHoldUpNoOthers(t *testing.T) {
	for name, sameChannel := range map[string]bool{"in their channel": true, "in another": false} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.Unlimited()
				failing, count := slacktest.Help, 60
				if sameChannel {
					failing, count = general, 8
				}
				roots := w.askMany(count, failing)
				broken := map[string]bool{}
				for _, root := range roots {
					broken[root.TS] = true
				}
				w.Inject(func(c slacktest.Call) slacktest.Fault {
					if broken[c.Args.Get("thread_ts")] || broken[c.Args.Get("ts")] {
						return slacktest.Fault{Status: 500}
					}
					return slacktest.Fault{}
				})
				w.pass(30 * time.Second)
				for range 3 {
					w.want(w.ask("{say At once}{wait 1s}{say .}"), "At once.")
				}
				w.Inject(nil)
				w.pass(10 * time.Second)
				w.wantAnswered(roots)
			})
		})
	}
}

// deadService counts the calls that it fails.
type deadService struct{ calls int }

func (d *deadService) RoundTrip(*http.Request) (*http.Response, error) {
	d.calls++
	return nil, errors.New("connection refused")
}

func TestSHOW5EverySurfaceBacksOff(t *testing.T) {
	scenario(t, func(w *world) {
		for name, app := range w.elsewhere {
			service := &deadService{}
			s := app.Open(surface.Env{Transport: service, Log: slog.New(slog.DiscardHandler)})
			via := "https://service.invalid/"
			if name == github.Name {
				via = `{"repo":"acme/app","number":1}`
			}
			var err error
			for i := range 100 {
				thread := chat.Thread{Surface: name, Channel: fmt.Sprint(i + 1), ID: "1"}
				ctx := surface.For(w.Context(), surface.Writing, thread)
				_, err = s.Post(ctx, chat.Address{Thread: thread, Via: via}, "key", chat.View{Body: "a"})
			}
			if service.calls > 5 || surface.NotSent(err) == nil || surface.Classify(err).Fault != surface.Throttled {
				w.Errorf("%s made %d calls, and the last post gave %v", name, service.calls, err)
			}
		}
	}, onGitHub, onLinear, onTeams, onDiscord)
}
