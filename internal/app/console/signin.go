package console

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"parley/internal/app/ops"
	"parley/internal/gateway/connector"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface/room"
)

func home(v *visit) error {
	if v.who.Name == "" {
		return v.render(http.StatusOK, signedOut(v.ways()))
	}
	rooms, err := v.Ops.Rooms.List(v.ctx, v.by)
	rooms = slices.DeleteFunc(rooms, func(r ops.Listed) bool { return r.Archived })
	if len(rooms) == 0 {
		return v.then("/welcome", err)
	}
	first := slices.IndexFunc(rooms, func(r ops.Listed) bool { return r.Favourite })
	if first < 0 {
		first = slices.IndexFunc(rooms, func(r ops.Listed) bool { return r.Kind == store.Channel })
	}
	return v.then(room.Path(rooms[max(first, 0)].ID, ""), err)
}

func connected(v *visit) error {
	if v.value("code") == "" {
		return invalid("the sign-in was turned down")
	}
	return v.render(http.StatusOK, pasteCode(connector.Code(v.r.URL.Query())))
}

func offerSignIn(v *visit) error {
	ticket, err := v.Store.Ticket(v.ctx, store.SignIn, v.path("token"))
	if err != nil {
		return account.AsLinkError(err)
	}
	return v.render(http.StatusOK, signInForm(ticket.Holder, v.backOr("")))
}

func signIn(v *visit) error {
	return v.startSession(func(ctx context.Context, tx *store.Tx) (string, error) {
		return v.Accounts.SignIn(ctx, tx, v.path("token"), strings.TrimSpace(v.value("name")))
	})
}

var ownPath = regexp.MustCompile(`^(/[\w.-]+)+$`)

func (v *visit) startSession(begin func(context.Context, *store.Tx) (string, error)) error {
	var session string
	err := v.Store.Write(v.ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		session, err = begin(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	v.setCookie(sessionCookie, session, account.SessionFor)
	v.setCookie(returnCookie, "", -time.Second)
	return v.then(v.backOr(cmp.Or(ownPath.FindString(v.cookie(returnCookie)), "/")), nil)
}

func signOut(v *visit) error {
	v.setCookie(sessionCookie, "", -time.Second)
	return v.then("/", v.Store.Write(v.ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.UseTicket(ctx, store.Session, v.cookie(sessionCookie))
		return err
	}))
}

func offerLink(v *visit) error {
	ticket, err := v.Store.Ticket(v.ctx, store.Link, v.path("token"))
	if err != nil {
		return account.AsLinkError(err)
	}
	return v.render(http.StatusOK, linkForm(v.who.Name, ticket))
}

func link(v *visit) error {
	return v.then("/logins", v.Store.Write(v.ctx, func(ctx context.Context, tx *store.Tx) error {
		return v.Accounts.Link(ctx, tx, v.path("token"), v.who.Name)
	}))
}
