package account

import (
	"cmp"
	"context"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// How long each kind of token is good for.
const (
	signInFor  = 24 * time.Hour
	deviceFor  = 10 * time.Minute
	linkFor    = 15 * time.Minute
	SessionFor = 30 * 24 * time.Hour
)

// Where the console takes each kind of link.
const (
	SignInPath = "/sign-in/"
	LinkPath   = "/link/"
)

// ErrLinkUsed means that a token is unknown, used or expired.
const ErrLinkUsed Problem = "this link has been used or has expired"

// AsLinkError turns a ticket that is not found into ErrLinkUsed.
func AsLinkError(err error) error {
	if store.NotFound(err) {
		return ErrLinkUsed
	}
	return err
}

func (r Registry) hasOwner(ctx context.Context, q *store.Queries) (bool, error) {
	owner, err := r.find(ctx, q, func(a Account) bool { return a.Role == Owner })
	return owner.Name != "", err
}

// FirstSignIn returns the path of a link that makes the owner, or "" if there is one. Earlier links stop working.
func (r Registry) FirstSignIn(ctx context.Context, tx *store.Tx) (string, error) {
	if err := tx.DeleteTickets(ctx, "", store.SignIn); err != nil {
		return "", err
	}
	if has, err := r.hasOwner(ctx, tx.Queries); has || err != nil {
		return "", err
	}
	token, err := tx.Issue(ctx, store.SignIn, "", "", signInFor)
	return SignInPath + token, err
}

// Invite returns the path of a link that signs an account in once.
func (r Registry) Invite(ctx context.Context, tx *store.Tx, name, issuer string) (string, error) {
	if _, err := r.existing(ctx, tx.Queries, name); err != nil {
		return "", err
	}
	token, err := tx.Issue(ctx, store.SignIn, name, issuer, signInFor)
	return SignInPath + token, err
}

// LinkDevice returns the path of a link with which a person signs in on another device. Their earlier links end.
func (r Registry) LinkDevice(ctx context.Context, tx *store.Tx, o OIDC, name string) (string, error) {
	if err := r.checkOwnWays(ctx, tx.Queries, o, name); err != nil {
		return "", err
	}
	if err := tx.DeleteTickets(ctx, name, store.SignIn); err != nil {
		return "", err
	}
	token, err := tx.Issue(ctx, store.SignIn, name, "their other device", deviceFor)
	return SignInPath + token, err
}

// SignIn spends a link and returns a session's token. name is used only by the first sign-in.
func (r Registry) SignIn(ctx context.Context, tx *store.Tx, token, name string) (session string, err error) {
	ticket, err := tx.UseTicket(ctx, store.SignIn, token)
	if err != nil {
		return "", AsLinkError(err)
	}
	holder := ticket.Holder
	if holder == "" {
		if err := r.makeFirstOwner(ctx, tx, name); err != nil {
			return "", err
		}
		holder = name
	}
	return startSession(ctx, tx, holder, "by a one-time link from "+cmp.Or(ticket.Detail, "the server"))
}

func (r Registry) makeFirstOwner(ctx context.Context, tx *store.Tx, name string) error {
	has, err := r.hasOwner(ctx, tx.Queries)
	if err != nil {
		return err
	}
	if has {
		return ErrLinkUsed
	}
	return r.Set(ctx, tx, Account{Name: name, Role: Owner})
}

// startSession records how an account signed in, and returns its session's token.
func startSession(ctx context.Context, tx *store.Tx, name, how string) (string, error) {
	if err := tx.Audit(ctx, name, store.SignedIn, name, how); err != nil {
		return "", err
	}
	return tx.Issue(ctx, store.Session, name, "", SessionFor)
}

// SignedIn returns a session's account, or the zero Account.
func (r Registry) SignedIn(ctx context.Context, q *store.Queries, session string) (Account, error) {
	ticket, err := q.Ticket(ctx, store.Session, session)
	if store.NotFound(err) {
		return Account{}, nil
	}
	if err != nil {
		return Account{}, err
	}
	return r.Named(ctx, q, ticket.Holder)
}

// OfferLink returns the path of a link that ties a chat identity to whoever opens it signed in.
func OfferLink(ctx context.Context, tx *store.Tx, id chat.Identity, shownAs string) (string, error) {
	token, err := tx.Issue(ctx, store.Link, string(id), shownAs, linkFor)
	return LinkPath + token, err
}

// Link spends a link that OfferLink made.
func (r Registry) Link(ctx context.Context, tx *store.Tx, token, name string) error {
	ticket, err := tx.UseTicket(ctx, store.Link, token)
	if err != nil {
		return AsLinkError(err)
	}
	if err := tx.Audit(ctx, name, store.Granted, name, "linked to "+ticket.Holder); err != nil {
		return err
	}
	// The person has shown that the identity is theirs, so it leaves any other account.
	return r.link(ctx, tx, name, chat.Identity(ticket.Holder))
}
