// Package console serves the pages on which people sign in and link their chat identities.
package console

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"parley/internal/account"
	"parley/internal/gateway/connector"
	"parley/internal/store"
)

// page is a heading, a paragraph, and a form if it has a button.
type page struct {
	Title, Text, Button string
	AskName             bool
	Account             account.Account
}

const cookie = "parley_session"

// Console holds what the pages share.
type Console struct {
	Store    *store.Store
	Accounts account.Book
	// URL is where people reach it.
	URL string
	Log *slog.Logger
}

// Handler serves the pages. A link is spent by its button and not by being opened, since chat products open links.
func (c Console) Handler() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request, account.Account) (page, error){
		"GET /{$}":                               c.home,
		"GET " + connector.ReturnPath:            c.connected,
		"GET " + account.SignInPath + "{token}":  c.offerSignIn,
		"POST " + account.SignInPath + "{token}": c.signIn,
		"GET " + account.LinkPath + "{token}":    c.offerLink,
		"POST " + account.LinkPath + "{token}":   c.link,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			var who account.Account
			var p page
			session, err := r.Cookie(cookie)
			if err == nil {
				who, err = c.Accounts.SignedIn(r.Context(), c.Store.Queries, session.Value)
			}
			if err == nil || errors.Is(err, http.ErrNoCookie) {
				p, err = serve(w, r, who)
			}
			c.render(r.Context(), w, p, err)
		})
	}
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 4<<10))
}

func (c Console) render(ctx context.Context, w http.ResponseWriter, p page, err error) {
	status := http.StatusOK
	if store.NotFound(err) {
		err = account.ErrSpent
	}
	if problem, ok := errors.AsType[account.Problem](err); ok {
		status, p = http.StatusBadRequest, page{Title: "That did not work", Text: "The reason: " + problem.Error() + "."}
	} else if err != nil {
		c.Log.Error("a page failed", "err", err)
		status, p = http.StatusInternalServerError, page{Title: "Something went wrong", Text: "The server's log has the cause."}
	}
	for name, value := range map[string]string{
		"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store", "Referrer-Policy": "same-origin",
		"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
	} {
		w.Header().Set(name, value)
	}
	w.WriteHeader(status)
	_ = layout(p).Render(ctx, w) // it fails only when the reader has left
}

const errSignedOut account.Problem = "you are not signed in; ask the owner for a link from `parley users invite`"

func (c Console) home(_ http.ResponseWriter, _ *http.Request, who account.Account) (page, error) {
	if who.Name == "" {
		return page{Title: "Parley", Text: "To sign in, ask the owner for a link."}, nil
	}
	return page{Title: "Parley", Account: who}, nil
}

func (c Console) connected(_ http.ResponseWriter, r *http.Request, _ account.Account) (page, error) {
	if r.FormValue("code") == "" {
		return page{}, account.Problem("the sign-in was turned down")
	}
	return page{Title: "One more step", Text: "Paste this code into the form that you began with, and give it to nobody: " + connector.Code(r.URL.Query())}, nil
}

func (c Console) offerSignIn(_ http.ResponseWriter, r *http.Request, _ account.Account) (page, error) {
	ticket, err := c.Store.Ticket(r.Context(), store.SignIn, r.PathValue("token"))
	if ticket.Holder == "" {
		return page{Title: "Welcome to Parley", Text: "The first person to sign in is the owner.", AskName: true, Button: "Become the owner"}, err
	}
	return page{Title: "Sign in to Parley", Text: "This link signs in " + ticket.Holder + ".", Button: "Sign in"}, err
}

func (c Console) signIn(w http.ResponseWriter, r *http.Request, _ account.Account) (page, error) {
	name := strings.TrimSpace(r.FormValue("name"))
	var session string
	err := c.Store.Write(r.Context(), func(ctx context.Context, tx *store.Tx) (err error) {
		session, err = c.Accounts.SignIn(ctx, tx, r.PathValue("token"), name)
		return err
	})
	if err != nil {
		return page{}, err
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookie, Value: session, Path: "/", MaxAge: int(account.SessionFor.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(c.URL, "https:"),
	})
	who, err := c.Accounts.SignedIn(r.Context(), c.Store.Queries, session)
	return page{Title: "You are signed in", Text: "To link who you are in a chat, send !link to an agent there.", Account: who}, err
}

func (c Console) offerLink(_ http.ResponseWriter, r *http.Request, who account.Account) (page, error) {
	if who.Name == "" {
		return page{}, errSignedOut
	}
	ticket, err := c.Store.Ticket(r.Context(), store.Link, r.PathValue("token"))
	text := ticket.Detail + " (" + ticket.Holder + ") will have this account's role and logins. Go on only if that is you, and you have just sent !link."
	return page{Title: "Link a chat identity", Text: text, Button: "Link", Account: who}, err
}

func (c Console) link(_ http.ResponseWriter, r *http.Request, who account.Account) (page, error) {
	if who.Name == "" {
		return page{}, errSignedOut
	}
	err := c.Store.Write(r.Context(), func(ctx context.Context, tx *store.Tx) (err error) {
		if err = c.Accounts.Link(ctx, tx, r.PathValue("token"), who.Name); err == nil {
			who, err = c.Accounts.Named(ctx, tx.Queries, who.Name)
		}
		return err
	})
	return page{Title: "Linked", Account: who}, err
}
