package ops

import (
	"context"
	"regexp"
	"time"

	"parley/internal/app/resource"
	"parley/internal/people/account"
	"parley/internal/store"
)

// Signing in a command line follows OAuth's authorization code with PKCE. The code goes from the browser to the
// terminal, and never the other way, so whoever sends someone a link gains nothing by their click.

// loginCodeFor is how long the person has to paste the code.
const loginCodeFor = 5 * time.Minute

var challengeForm = regexp.MustCompile(`^[\w-]{43}$`)

// CheckChallenge refuses what cannot be the end of the address that `parley login` prints.
func CheckChallenge(challenge string) error {
	if !challengeForm.MatchString(challenge) {
		return refuse(Invalid, "the address is cut short or changed; open the whole of what `parley login` printed")
	}
	return nil
}

// LoginCode makes the code with which a command line signs in as the caller. A token cannot call it, since a revoked
// token would live on in those that it made.
func (s *People) LoginCode(ctx context.Context, by Caller, challenge string) (code string, err error) {
	if by.token != "" || by.Account() == "" {
		return "", refuse(Forbidden, "only someone who is signed in to the console can sign in a command line")
	}
	if err := CheckChallenge(challenge); err != nil {
		return "", err
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		code, err = tx.Issue(ctx, store.CommandLine, by.Account(), challenge, loginCodeFor)
		return err
	})
	return code, err
}

var errLoginCode = refuse(Unauthorized, "that code is wrong, used or expired, or is for another run of `parley login`")

// LogIn trades a code for a token. Like a session, the token has all that its account's role allows at each moment.
func (s *People) LogIn(ctx context.Context, with resource.LoginCode) (made resource.Token, _ error) {
	// Anyone can call this, so a wrong code must cost no write.
	ticket, err := s.Store.Ticket(ctx, store.CommandLine, with.Code)
	if err != nil && !store.NotFound(err) {
		return resource.Token{}, err
	}
	if ticket.Detail != resource.Challenge(with.Verifier) {
		return resource.Token{}, errLoginCode
	}
	g := resource.Grant{
		Name: "login", User: ticket.Holder, Scopes: resource.Scopes, Expires: time.Now().Add(account.SessionFor),
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := tx.UseTicket(ctx, store.CommandLine, with.Code); err != nil {
			return err
		}
		holder, err := s.Accounts.Named(ctx, tx.Queries, ticket.Holder)
		if err != nil {
			return err
		}
		if holder.Role == "" {
			return errLoginCode
		}
		made, err = issueToken(ctx, tx, SignedIn(holder), g)
		return err
	})
	if store.NotFound(err) {
		return resource.Token{}, errLoginCode
	}
	return made, err
}

// Login says whom the caller acts as.
func (c Caller) Login() resource.Login {
	if c.Account() == "" {
		return resource.Login{Name: c.Person.Name}
	}
	return resource.Login{Name: c.Account(), Role: c.role}
}

// LogOut revokes the token that the request came with, whatever its scopes.
func (s *People) LogOut(ctx context.Context, by Caller) error {
	if by.token == "" {
		return refuse(Conflict, "this request came with no token to revoke")
	}
	t, err := s.Store.Token(ctx, by.token)
	if store.NotFound(err) {
		return errBadToken
	}
	if err != nil {
		return err
	}
	return s.revokeToken(ctx, by, t.ID)
}
