package gitea_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
	"parley/internal/surface/body"
	"parley/internal/surface/gitea"
	"parley/test/forgetest"
	"parley/test/giteatest"
	"parley/test/markdowntest"
	"parley/test/surfacetest"
)

func TestTheForgeContract(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.World {
		t.Parallel()
		host := newOrg(t).NewHost("app")
		app := openApp(host.Server, func(o *gitea.Options, _ *surface.Env) { o.CheckingTakes = 5 * time.Second })
		app.SetPageSize(giteatest.SmallPage)
		return forgetest.World{Adapter: app, Host: host}
	})
}

func TestTheSurfaceContract(t *testing.T) {
	t.Parallel()
	surfacetest.RunReal(t, func(t *testing.T) surfacetest.Real {
		t.Parallel()
		w := &surfaceWorld{t: t, host: newOrg(t).NewEmptyHost("app")}
		w.app = openApp(w.host.Server, func(_ *gitea.Options, env *surface.Env) { env.Transport = roundTrip(w.call) })
		hook := httptest.NewServer(http.HandlerFunc(w.take))
		t.Cleanup(hook.Close)
		w.host.Hook(hook.URL)
		return w
	})
}

// surfaceWorld is a real server behind a proxy that can fail. Gitea itself has no rate limit.
type surfaceWorld struct {
	t    *testing.T
	host *giteatest.Host
	app  *gitea.App

	throttle, lose  atomic.Bool
	posted, handled atomic.Int64
	again           atomic.Pointer[func()]
}

func (w *surfaceWorld) Surface() surface.Surface { return w.app }
func (w *surfaceWorld) Throttle()                { w.throttle.Store(true) }
func (w *surfaceWorld) LoseResponse()            { w.lose.Store(true) }
func (w *surfaceWorld) Again()                   { (*w.again.Load())() }

func (w *surfaceWorld) Settle() {
	eventually(w.t, "the deliveries", func() bool { return w.handled.Load() >= w.posted.Load() })
}

func (w *surfaceWorld) Mention(bot bool, text string) {
	text = "@echo " + text
	if bot {
		text += body.Tag("by another agent")
	}
	w.posted.Add(1)
	w.host.OpenIssue(ana, "A question", text)
}

func (w *surfaceWorld) number(of chat.Thread) int64 {
	number, err := strconv.ParseInt(of.ID, 10, 64)
	must(w.t, err)
	return number
}

func (w *surfaceWorld) Reply(in chat.Thread, text string) {
	w.posted.Add(1)
	w.host.Comment(ana, w.number(in), text)
}

func (w *surfaceWorld) Shown(in chat.Thread) (all []string) {
	for _, p := range w.host.Posts(w.number(in)) {
		text, _, _ := strings.Cut(p.Body, "\n\n<!-- parley:")
		if loud := markdowntest.Goldmark(w.t, text).Loud; len(loud) > 0 {
			w.t.Errorf("a post is not quiet, for %.100q", loud[0])
		}
		all = append(all, text)
	}
	return all
}

// take passes a delivery on, and keeps it for Again.
func (w *surfaceWorld) take(answer http.ResponseWriter, r *http.Request) {
	payload, _ := io.ReadAll(r.Body)
	send := func(to http.ResponseWriter) {
		r := r.Clone(w.t.Context())
		r.Body = io.NopCloser(bytes.NewReader(payload))
		w.app.Handler().ServeHTTP(to, r)
	}
	w.again.Store(new(func() { send(httptest.NewRecorder()) }))
	send(answer)
	w.handled.Add(1)
}

func (w *surfaceWorld) call(r *http.Request) (*http.Response, error) {
	server := w.host.Client.Transport
	if r.Method != http.MethodPost {
		return server.RoundTrip(r)
	}
	if w.throttle.Swap(false) {
		limited := surfacetest.Limited
		return &http.Response{StatusCode: limited.Status, Header: limited.Header, Body: http.NoBody}, nil
	}
	w.posted.Add(1)
	resp, err := server.RoundTrip(r)
	if err == nil && w.lose.Swap(false) {
		resp.Body.Close()
		return nil, io.ErrUnexpectedEOF
	}
	return resp, err
}
