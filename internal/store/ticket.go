package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// TicketKind is what a ticket is good for.
type TicketKind string

const (
	// SignIn signs its account in once. With no account it makes the owner.
	SignIn TicketKind = "sign_in"
	// Session keeps an account signed in.
	Session TicketKind = "session"
	// Link ties its chat identity to whoever is signed in.
	Link TicketKind = "link"
	// Form ties a form to the click with which its chat identity opened it.
	Form TicketKind = "form"
	// Shortcut ties a form to the message on which its chat identity chose a shortcut.
	Shortcut TicketKind = "shortcut"
	// PreviewTicket lets its account's browser into one preview, where it is exchanged for a PreviewPass.
	PreviewTicket TicketKind = "preview_ticket"
	// PreviewPass keeps that browser in.
	PreviewPass TicketKind = "preview_pass"
	// CommandLine gives a token for its account to whoever also has the verifier of the challenge in its detail.
	CommandLine TicketKind = "command_line"
	// Connect opens the form for its chat identity's login.
	Connect TicketKind = "connect"
	// Challenge is a passkey's challenge that has been answered, and cannot be again.
	Challenge TicketKind = "challenge"
)

func hash(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// Issue stores a ticket and returns its token.
func (tx *Tx) Issue(ctx context.Context, kind TicketKind, holder, detail string, lasts time.Duration) (string, error) {
	token := rand.Text()
	now := time.Now()
	return token, tx.addTicket(ctx, addTicketParams{
		Hash: hash(token), Kind: kind, Holder: holder, Detail: detail, CreatedAt: At(now), ExpiresAt: At(now.Add(lasts)),
	})
}

// FirstUse notes a token that was made elsewhere, and reports whether it is new.
func (tx *Tx) FirstUse(ctx context.Context, kind TicketKind, token string, expires time.Time) (bool, error) {
	if _, err := tx.Ticket(ctx, kind, token); !NotFound(err) {
		return false, err
	}
	used := addTicketParams{Hash: hash(token), Kind: kind, CreatedAt: Now(), ExpiresAt: At(expires)}
	return true, tx.addTicket(ctx, used)
}

// Ticket finds a ticket that is still good.
func (q *Queries) Ticket(ctx context.Context, kind TicketKind, token string) (Ticket, error) {
	return q.getTicket(ctx, hash(token), kind, Now())
}

// TicketID names a ticket where its token must not be kept.
func TicketID(token string) string { return hash(token) }

// TicketByID is Ticket for a TicketID.
func (q *Queries) TicketByID(ctx context.Context, kind TicketKind, id string) (Ticket, error) {
	return q.getTicket(ctx, id, kind, Now())
}

// UseTicket finds a ticket that is still good, and deletes it.
func (tx *Tx) UseTicket(ctx context.Context, kind TicketKind, token string) (Ticket, error) {
	return tx.spendTicket(ctx, hash(token), kind, Now())
}

// IssueToken stores an API token, and returns it as stored, with its secret.
func (tx *Tx) IssueToken(ctx context.Context, t Token) (_ Token, secret string, err error) {
	secret = "parley_" + rand.Text()
	t.ID = strings.ToLower(rand.Text()[:8])
	t.Hash = hash(secret)
	t.CreatedAt = Now()
	return t, secret, tx.addToken(ctx, addTokenParams(t))
}

// Token finds an API token that is still good.
func (q *Queries) Token(ctx context.Context, secret string) (Token, error) {
	return q.findToken(ctx, hash(secret), Now())
}
