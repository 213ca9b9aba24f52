package scenario

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"parley/internal/app/api"
	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/lib/async"
	"parley/internal/people/account"
	"parley/internal/runtime"
	"parley/test/webtest"
)

// flood has the agent emit count events and then finish, unless it is ended first.
func flood(count int, next func(i int) runtime.Event) func(*fakeSession) {
	return func(s *fakeSession) {
		s.running.Go(func() {
			for i := range count + 1 {
				var e runtime.Event = runtime.Done{}
				if i < count {
					e = next(i)
				}
				select {
				case s.events <- e:
				case <-s.ctx.Done():
					return
				}
			}
		})
	}
}

// texts is an answer of so many MiB.
func texts(mib int) func(*fakeSession) {
	piece := strings.Repeat("日本語 word, ", 1<<20/16)
	return flood(mib, func(int) runtime.Event { return runtime.Text{Text: piece} })
}

// startOverAPI begins a conversation, and lets its turn end.
func (w *world) startOverAPI(text string) chat.ConversationID {
	r, err := w.node.Ops.Start(w.Context(), ops.Local, ops.Send{Agent: "echo", Text: text})
	w.must(err)
	w.pass(time.Second)
	return r.ID
}

func (w *world) transcript(id chat.ConversationID, after int64) resource.Transcript {
	page, err := w.node.Ops.Transcript(w.Context(), ops.Local, id, after, 100)
	w.must(err)
	return page
}

func TestTURN10ATurnThatWritesTooMuchIsEnded(t *testing.T) {
	scenario(t, func(w *world) {
		w.onWord("flood", texts(150))
		id := w.startOverAPI("flood")
		for e, err := range w.node.Store.Events(w.Context(), id, 0) {
			w.must(err)
			if text, ok := e.Body.(event.Text); ok && (len(text.Text) > 16<<10 || strings.Contains(text.Text, "\ufffd")) {
				w.Fatalf("an event holds %d bytes, or half a character", len(text.Text))
			}
		}
		_, err := w.node.Ops.Send(w.Context(), ops.Local, ops.Send{To: id, Text: "{say Next.}"})
		w.must(err)
		w.pass(time.Second)

		first := w.transcript(id, 0)
		if turn := first.Turns[0]; len(first.Turns) != 1 || len(turn.Text) != 16<<20 || turn.Ending != event.Failed {
			w.Errorf("a page of %d turns begins with %d bytes, %s", len(first.Turns), len(turn.Text), turn.Ending)
		}
		w.wantText(first.Turns[0].Say, "more than 16 MiB")
		w.wantText(w.transcript(id, first.Next).Turns[0].Text, "Next.")
		if prompts := w.agent.allPrompts(); len(prompts[len(prompts)-1]) > 64<<10 {
			w.Errorf("the next prompt has %d bytes", len(prompts[len(prompts)-1]))
		}
	})
}

func TestTURN10ATurnsToolCallsAreBounded(t *testing.T) {
	scenario(t, func(w *world) {
		longID, output := strings.Repeat("x", 1000), strings.Repeat("y", 10_000)
		w.onWord("flood", flood(100_000, func(i int) runtime.Event {
			id := fmt.Sprint(longID, i/2)
			if i%2 == 0 {
				return runtime.ToolStarted{ID: id, Name: event.Shell}
			}
			return runtime.ToolEnded{ID: id, Output: output}
		}))
		id := w.startOverAPI("flood")
		turn := w.transcript(id, 0).Turns[0]
		w.wantText(turn.Say, "more than 10,000 tool calls")
		if len(turn.Tools) != 10_000 || len(turn.Tools[2047].Output) != 8<<10 {
			w.Fatalf("the log has %d calls", len(turn.Tools))
		}
		w.wantText(turn.Tools[2048].Output, "left out")
		page := w.visitor("vi", account.Owner).get("/threads/" + string(id))
		if !strings.Contains(page, "9940 earlier steps") || len(page) > 2<<20 {
			w.Errorf("the page has %d bytes", len(page))
		}
	})
}

func TestSHOW5AStreamThatIsNotReadIsClosed(t *testing.T) {
	scenario(t, func(w *world) {
		w.onWord("flood", texts(2))
		id := w.startOverAPI("flood")
		owner := w.visitor("vi", account.Owner)
		site, err := url.Parse(consoleURL)
		w.must(err)
		closing, closeAll := context.WithCancel(w.Context())
		defer closeAll()
		for path, handler := range map[string]http.Handler{
			"/v1/conversations/" + string(id) + "/events": api.New(closing, w.node.Ops, w.node.Log).Local(),
			"/threads/" + string(id) + "/live":            w.node.Console(closing, w.oidc),
		} {
			ended := make(chan struct{})
			server := webtest.InMemory(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
				defer close(ended)
				handler.ServeHTTP(rw, r)
			}))
			defer server.Close()
			request, err := http.NewRequest(http.MethodGet, server.URL+path, nil)
			w.must(err)
			request.Host = site.Host
			for _, cookie := range owner.Client.Jar.Cookies(site) {
				request.AddCookie(cookie)
			}
			response, err := server.Transport.RoundTrip(request)
			w.must(err)
			defer response.Body.Close()
			_, err = io.CopyN(io.Discard, response.Body, 10_000)
			w.must(err)

			w.pass(19 * time.Second)
			early := async.IsClosed(ended)
			w.pass(2 * time.Second)
			if early || !async.IsClosed(ended) {
				w.Errorf("%s: closed after 19 s: %t, after 21 s: %t", path, early, async.IsClosed(ended))
			}
		}
	})
}
