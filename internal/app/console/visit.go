package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/people/account"
)

const (
	sessionCookie = "parley_session"
	// returnCookie holds the page that someone wanted before they signed in.
	returnCookie = "parley_return"
	// maxForm leaves room for a text at its limit in which every byte is escaped.
	maxForm = 4 * resource.MaxText
)

// visit is one request.
type visit struct {
	Console
	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request
	// who is the zero Account, and by may do nothing, until someone has signed in.
	who account.Account
	by  ops.Caller
}

var errSignedOut = &ops.Refusal{Fault: ops.Unauthorized, Say: "you are not signed in"}

func (c Console) serve(route Route, w http.ResponseWriter, r *http.Request) {
	v := &visit{Console: c, ctx: withFaces(r.Context(), c.Ops.Agents.Get()), w: w, r: r}
	if err := v.handle(route); err != nil {
		v.fail(err)
	}
}

func (v *visit) handle(route Route) error {
	if err := v.identify(); err != nil {
		return err
	}
	if v.who.Name == "" && !route.Public {
		return errSignedOut
	}
	if !strings.HasPrefix(v.r.Header.Get("Content-Type"), "multipart/") {
		v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
		if err := v.r.ParseForm(); err != nil {
			return invalid("the form is over 1 MiB, or is malformed")
		}
	}
	return route.serve(v)
}

func (v *visit) identify() (err error) {
	v.who, err = v.Accounts.SignedIn(v.ctx, v.Store.Queries, v.cookie(sessionCookie))
	v.by = ops.Caller{}
	if v.who.Name != "" {
		v.by = ops.SignedIn(v.who)
	}
	return err
}

func (v *visit) secure() bool { return strings.HasPrefix(v.URL, "https:") }

// cookie reads one that setCookie has set. Earlier releases set it under its plain name, which counts only while no
// preview can share the console's site and plant one.
func (v *visit) cookie(name string) string {
	value := v.plainCookie(hostOnly(name, v.secure()))
	if value == "" && v.PreviewDomain == "" {
		return v.plainCookie(name)
	}
	return value
}

func (v *visit) plainCookie(name string) string {
	c, err := v.r.Cookie(name)
	if err != nil {
		return ""
	}
	value, _ := url.PathUnescape(c.Value)
	return value
}

func (v *visit) setCookie(name, value string, lasts time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name: hostOnly(name, v.secure()), Value: url.PathEscape(value), Path: "/", MaxAge: int(lasts.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.secure(),
	})
}

func (v *visit) value(name string) string { return v.r.Form.Get(name) }
func (v *visit) path(name string) string  { return v.r.PathValue(name) }

// number reads a form's number from 1 to most. It gives usual if there is none.
func (v *visit) number(name string, usual, most int64) int64 {
	if n, err := strconv.ParseInt(v.value(name), 10, 64); err == nil && n > 0 {
		return min(n, most)
	}
	return usual
}

// scripted reports whether the page's script sent the request, and so keeps the page and what was typed on it.
func (v *visit) scripted() bool { return v.r.Header.Get("Accept") == "application/json" }

// outcome is what the script is told. At most one of Go, Dialog and Say is set.
type outcome struct {
	Go     string            `json:"go,omitempty"`
	Dialog string            `json:"dialog,omitempty"`
	Say    string            `json:"say,omitempty"`
	Fields map[string]string `json:"fields,omitempty"`
}

func (v *visit) tell(status int, o outcome) error {
	v.w.Header().Set("Content-Type", "application/json")
	v.w.WriteHeader(status)
	_ = json.NewEncoder(v.w).Encode(o) // it fails only when the reader has left
	return nil
}

// then leads on to a page, unless err says that the action failed.
func (v *visit) then(path string, err error) error {
	if err != nil {
		return err
	}
	if v.scripted() {
		return v.tell(http.StatusOK, outcome{Go: path})
	}
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

// stay is for an action whose result comes by the page's stream.
func (v *visit) stay(err error) error {
	if err != nil {
		return err
	}
	return v.tell(http.StatusOK, outcome{})
}

func (v *visit) html(c templ.Component) string {
	var text strings.Builder
	_ = c.Render(v.ctx, &text) // it fails only when the reader has left
	return text.String()
}

func (v *visit) render(status int, c templ.Component) error {
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_ = c.Render(v.ctx, v.w) // it fails only when the reader has left
	return nil
}

// show draws a page beside the sidebar, unless err says that its content could not be had.
func (v *visit) show(f frame, content templ.Component, err error) error {
	if err != nil {
		return err
	}
	side, err := v.sidebar(v.r.URL.Path)
	if err != nil {
		return err
	}
	side.LockedOut, err = v.lockedOut()
	if err != nil {
		return err
	}
	f.Live = cmp.Or(f.Live, "/live?")
	return v.render(http.StatusOK, layout(f, side, content))
}

// frame is what a page says of itself.
type frame struct {
	Title string
	// Live is the address of the page's stream, up to where more can be added to the query.
	Live string
	// Styles and Scripts name the files in static that the page has besides the common ones, such as "changes.css".
	Styles, Scripts []string
}

func invalid(say string) error { return &ops.Refusal{Fault: ops.Invalid, Say: say} }

// refusalFor says what the person is told of an error. One that is not meant for them goes to the log.
func (v *visit) refusalFor(err error) *ops.Refusal {
	if problem, ok := errors.AsType[account.Problem](err); ok {
		return &ops.Refusal{Fault: ops.Invalid, Say: string(problem)}
	}
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok {
		return refusal
	}
	if v.ctx.Err() == nil {
		v.Log.Error("a page failed", "route", v.r.Pattern, "err", err)
	}
	return &ops.Refusal{Fault: ops.Broken, Say: "something went wrong in Parley; the server's log has the cause"}
}

func (v *visit) fail(err error) {
	if v.Ops.Peers.Forward(v.w, v.r, err) {
		return
	}
	refusal := v.refusalFor(err)
	status := refusal.Status()
	say := sentence(refusal.Say)
	switch {
	case v.scripted():
		_ = v.tell(status, outcome{Say: say, Fields: refusal.Fields})
	case refusal == errSignedOut:
		if v.r.Header.Get("Sec-Fetch-Dest") == "document" && v.r.Method == http.MethodGet {
			v.setCookie(returnCookie, v.r.URL.Path, time.Hour)
		}
		_ = v.render(status, signedOut(v.ways()))
	default:
		_ = v.render(status, notice("That did not work", say))
	}
}

// download lets a browser show no file but a plain image, since any other may be a page.
func (v *visit) download(content *os.File, name string, err error) error {
	if err != nil {
		return err
	}
	defer content.Close()
	kind, disposition := "application/octet-stream", "attachment"
	if image := imageType(content); image != "" {
		kind, disposition = image, "inline"
	}
	v.w.Header().Set("Content-Type", kind)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": name}))
	http.ServeContent(v.w, v.r, "", time.Time{}, content)
	return nil
}
