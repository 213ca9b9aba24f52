package scenario

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/people/account"
	"parley/internal/store"
)

// browser keeps one person's cookie.
type browser struct {
	*world
	cookies []*http.Cookie
}

func (b *browser) open(method, link, form string, header ...string) string {
	r := httptest.NewRequest(method, link, strings.NewReader(form))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if len(header) > 0 {
		r.Header.Set(header[0], header[1])
	}
	for _, c := range b.cookies {
		r.AddCookie(c)
	}
	page := httptest.NewRecorder()
	r.Host = "parley.example"
	b.node.Console(b.Context(), account.OIDC{}).ServeHTTP(page, r)
	if set := page.Result().Cookies(); len(set) > 0 {
		b.cookies = set
	}
	if next := page.Header().Get("Location"); next != "" {
		return b.open("GET", next, "")
	}
	return page.Body.String()
}

func (w *world) firstSignIn() (path string) {
	err := w.node.Store.Write(w.Context(), func(ctx context.Context, tx *store.Tx) (err error) {
		path, err = w.node.Accounts.FirstSignIn(ctx, tx)
		return err
	})
	if err != nil {
		w.Fatal(err)
	}
	return path
}

func TestAUTH5TheFirstSignInMakesTheOwnerAndALinkTiesAnIdentity(t *testing.T) {
	scenario(t, func(w *world) {
		const spent = "has been used or has expired"
		stale, first := w.firstSignIn(), w.firstSignIn()
		owner, stranger := &browser{world: w}, &browser{world: w}
		w.wantText(stranger.open("POST", stale, "name=mallory"), spent)
		w.wantText(owner.open("GET", first, ""), "Become the owner")
		w.wantText(owner.open("POST", first, "name=<b>"), "A name has up to 40")
		w.wantText(owner.open("POST", first, "name=ana"), "<b>ana</b><small>owner")
		w.wantText(stranger.open("POST", first, "name=mallory"), spent)
		if w.firstSignIn() != "" {
			w.Error("a second owner could be made")
		}

		w.wantWhy(w.ask("hello"), route.NotAllowed)
		w.ask("!link")
		link := regexp.MustCompile(`https://\S+`).FindString(w.told(ana).Plain())
		w.wantText(stranger.open("POST", link, ""), "not signed in")
		w.wantText(owner.open("POST", link, "", "Sec-Fetch-Site", "cross-site"), "cross-origin")
		w.wantText(owner.open("GET", link, ""), "ana (slack:U0ANA)")
		w.wantText(owner.open("POST", link, ""), "slack:U0ANA")
		w.wantText(owner.open("POST", link, ""), spent)
		w.want(w.ask("{say hi}"), "hi")
		w.wantNotStored(owner.cookies[0].Value)

		// An admin links Ben, invites him, and takes it all back.
		_, err := w.node.Ops.People.SetUser(w.Context(), ops.Local,
			account.Account{Name: "ben", Identities: []chat.Identity{"slack:" + ben}})
		if err != nil {
			w.Fatal(err)
		}
		root := w.say(ben, general, w.echo.Mention()+" {say hi}")
		w.want(root, "hi")
		invitation, _ := w.node.Ops.People.Invite(w.Context(), ops.Local, "ben")
		late, _ := w.node.Ops.People.Invite(w.Context(), ops.Local, "ana")
		w.wantText(stranger.open("POST", invitation.Link, "name=ana"), "<b>ben</b><small>member")
		if _, err := w.node.Ops.People.RemoveUser(w.Context(), ops.Local, "ben"); err != nil {
			w.Fatal(err)
		}
		w.wantText(stranger.open("GET", "/", ""), "To sign in")
		w.wantWhy(w.reply(ben, root, "hello"), route.NotAllowed)
		w.stop()
		w.pass(24 * time.Hour)
		w.start()
		w.wantText(stranger.open("POST", late.Link, ""), spent)
	}, func(w *world) { w.settings.Allow = route.Allow{Linked: true} })
}
