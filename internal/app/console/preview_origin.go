package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"parley/internal/app/ops"
	"parley/internal/app/preview"
	sandboxvisit "parley/internal/pipeline/visit"
	"parley/internal/workspace/sandbox"
)

const (
	// ownPrefix begins the paths that are Parley's at a preview's origin. All others are the agent's.
	ownPrefix = "/.parley/"
	enterPath = ownPrefix + "enter"
	readyPath = ownPrefix + "ready"

	previewCookie = "parley_preview"
	// recheckEvery is how long a WebSocket or a stream can outlast its reader's access.
	recheckEvery = 5 * time.Second
)

// previewAssets are the files of static that Parley's own pages need at a preview's origin.
var previewAssets = []string{"console.css", "preview-wait.js", "icon.svg"}

// Previews serves the requests whose host is a preview's, whatever their path, and leaves all others to next.
func (c Console) Previews(next http.Handler) http.Handler {
	origins := c.previewOrigins()
	proxy := preview.NewProxy()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, ok := origins.Of(r.Host)
		if !ok {
			next.ServeHTTP(w, r)
			return
		}
		p := &previewRequest{v: &visit{Console: c, ctx: r.Context(), w: w, r: r}, origin: origin, proxy: proxy}
		if err := p.handle(); err != nil {
			p.fail(err)
		}
	})
}

// previewRequest is one request to a preview's origin, where nobody has a session.
type previewRequest struct {
	v      *visit
	origin preview.Origin
	proxy  *preview.Proxy
}

func (p *previewRequest) handle() error {
	v := p.v
	own, isOwn := strings.CutPrefix(v.r.URL.Path, ownPrefix)
	switch {
	case v.r.URL.Path == enterPath:
		return p.enter()
	case isOwn && slices.Contains(previewAssets, own):
		http.ServeFileFS(v.w, v.r, static, "static/"+own)
		return nil
	case preview.FromElsewhere(v.r, p.origin.String()):
		return ops.ErrNoPreview
	case v.r.Header.Get("Service-Worker") != "":
		// It would stand between the browser and Parley's own paths, and so be given each later ticket.
		return &ops.Refusal{Fault: ops.Forbidden, Say: "a preview can have no service worker"}
	}
	by, err := p.reader(v.ctx)
	if err != nil {
		return err
	}
	if v.r.URL.Path == readyPath {
		return p.sayIfReady(by)
	}
	// What a page asks for by itself, such as to connect its live reload again, wakes nothing.
	stay, err := v.Ops.Visits.Visit(v.ctx, by, p.origin.Conversation, p.wantsPage())
	if err != nil {
		return err
	}
	defer stay.Close()
	return p.forward(stay)
}

func (p *previewRequest) cookieName() string { return hostOnly(previewCookie, p.origin.Secure()) }

func (p *previewRequest) wantsPage() bool {
	return p.v.r.Method == http.MethodGet && strings.Contains(p.v.r.Header.Get("Accept"), "text/html")
}

func (p *previewRequest) reader(ctx context.Context) (ops.Caller, error) {
	pass, err := p.v.r.Cookie(p.cookieName())
	if err != nil {
		return ops.Caller{}, ops.ErrNoPreview
	}
	return p.v.Ops.Visits.PreviewReader(ctx, pass.Value, p.origin.Target)
}

// enter leads on with a page and not with a redirect, so that the next request comes from this origin.
func (p *previewRequest) enter() error {
	v := p.v
	query := v.r.URL.Query()
	pass, err := v.Ops.Visits.EnterPreview(v.ctx, query.Get("ticket"), p.origin.Target)
	if err != nil {
		return err
	}
	http.SetCookie(v.w, &http.Cookie{
		Name: p.cookieName(), Value: pass, Path: "/", MaxAge: int(ops.PreviewFor.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: p.origin.Secure(),
	})
	p.guardOwnPage()
	address := p.origin.String() + "/" + strings.TrimPrefix(query.Get("path"), "/")
	return v.render(http.StatusOK, enteringPreview(p.origin.Port, address))
}

func (p *previewRequest) sayIfReady(by ops.Caller) error {
	ports, err := p.v.Ops.Visits.Ports(p.v.ctx, by, p.origin.Conversation, false)
	if err != nil {
		return err
	}
	if !slices.Contains(ports, p.origin.Port) {
		return sandbox.ErrNoListener
	}
	p.guardOwnPage()
	p.v.w.WriteHeader(http.StatusNoContent)
	return nil
}

// forward lasts no longer than the visit, the reader's access or the server.
func (p *previewRequest) forward(stay *sandboxvisit.Visit) error {
	v := p.v
	ctx, cancel := context.WithCancelCause(v.ctx)
	defer cancel(nil)
	stay.OnEnd(func() { cancel(context.Cause(stay.Context())) })
	go func() {
		cancel(p.awaitLossOfAccess(ctx))
		stay.Close()
	}()
	// An upload may take longer than the console's forms do.
	_ = http.NewResponseController(v.w).SetReadDeadline(time.Time{}) // not every writer has one

	err := p.proxy.Serve(v.w, v.r.WithContext(ctx), p.origin, stay.Worker.Box)
	switch {
	case err == nil || errors.Is(err, sandbox.ErrNoListener):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	say := fmt.Sprintf("the program on port %d gave no answer in plain HTTP", p.origin.Port)
	return &ops.Refusal{Fault: ops.Unavailable, Say: say}
}

func (p *previewRequest) awaitLossOfAccess(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-p.v.Closing.Done():
			return sandboxvisit.ErrShutdown
		case <-time.After(recheckEvery):
		}
		if _, err := p.reader(ctx); err != nil {
			return err
		}
	}
}

func (p *previewRequest) guardOwnPage() {
	h := p.v.w.Header()
	guard(h)
	// The page's address may hold a ticket.
	h.Set("Referrer-Policy", "no-referrer")
}

func (p *previewRequest) fail(err error) {
	v := p.v
	if v.Ops.Peers.Forward(v.w, v.r, err) {
		return
	}
	p.guardOwnPage()
	if errors.Is(err, ops.ErrNoPreview) && p.wantsPage() && !strings.HasPrefix(v.r.URL.Path, ownPrefix) {
		http.Redirect(v.w, v.r, v.URL+openPreviewPath(p.origin.Target, v.r.URL.RequestURI()), http.StatusSeeOther)
		return
	}
	problem := p.describe(err)
	if !p.wantsPage() {
		http.Error(v.w, problem.Title+". "+problem.Text, problem.Status)
		return
	}
	_ = v.render(problem.Status, previewProblemPage(problem, v.URL+previewsPath(p.origin.Conversation)))
}

// previewProblem is what a preview shows in the place of the agent's page.
type previewProblem struct {
	Status      int
	Title, Text string
	// Passes is true if the page is to load again once the port answers.
	Passes bool
}

func (p *previewRequest) describe(err error) previewProblem {
	if errors.Is(err, sandbox.ErrNoListener) {
		return previewProblem{
			Status: http.StatusServiceUnavailable, Title: fmt.Sprintf("Nothing listens on port %d", p.origin.Port),
			Text: "The server may still be starting. One that the agent started itself ends when the conversation " +
				"sleeps, so ask the agent to start it again.",
			Passes: true,
		}
	}
	if reason, ok := errors.AsType[sandboxvisit.Reason](err); ok {
		return previewProblem{
			Status: http.StatusServiceUnavailable, Title: "The preview is closed", Text: sentence(string(reason)),
			Passes: true,
		}
	}
	refusal := p.v.refusalFor(err)
	return previewProblem{Status: refusal.Status(), Title: "There is no preview", Text: sentence(refusal.Say)}
}
