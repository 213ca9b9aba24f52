package account

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/store"
)

// OIDC is an identity provider that people can sign in with.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Domain, if set, makes a member of anyone with a verified address there, unless they were removed.
	Domain string
}

// Governs reports whether an account has signed in through the provider.
func (o OIDC) Governs(a Account) bool {
	return o.Issuer != "" && holds(a, string(subjects)+":"+o.Issuer+" ")
}

// ErrGoverned refuses a way to sign in that would outlast a person's account at the identity provider.
const ErrGoverned Problem = "your account uses single sign-on, so use that on every device, in place of a passkey"

// checkOwnWays refuses an account that is gone, or that must sign in through the provider.
func (r Registry) checkOwnWays(ctx context.Context, q *store.Queries, o OIDC, name string) error {
	a, err := r.existing(ctx, q, name)
	if err == nil && o.Governs(a) {
		return ErrGoverned
	}
	return err
}

// Claims is who a provider says that someone is. Email is empty unless it is verified.
type Claims struct{ Subject, Email string }

var unfitForName = regexp.MustCompile(`[^\pL\pN._-]`)

// SignInByOIDC returns a session's token. The first sign-in goes by the address, and later ones by the subject.
func (r Registry) SignInByOIDC(ctx context.Context, tx *store.Tx, o OIDC, v Claims) (string, error) {
	subject := chat.PersonID(store.Text(o.Issuer + " " + v.Subject)).On(subjects)
	address := strings.ToLower(store.Text(v.Email))
	a, err := r.Of(ctx, tx.Queries, subject)
	if err != nil {
		return "", err
	}
	if a.Name == "" {
		a, err = r.admit(ctx, tx, o, subject, address)
		if err != nil {
			return "", err
		}
	}
	if err := r.noteAddress(ctx, tx, a, address); err != nil {
		return "", err
	}
	return startSession(ctx, tx, a.Name, "by OIDC")
}

const (
	errNoAccount Problem = "no account has your verified address; ask an admin for one"
	errRemoved   Problem = "your account or its address was removed; an admin can invite you with that address"
)

// admit finds or makes the account for a first sign-in, and links the subject to it.
func (r Registry) admit(
	ctx context.Context, tx *store.Tx, o OIDC, subject chat.Identity, address string,
) (Account, error) {
	if address == "" {
		return Account{}, errNoAccount
	}
	email := chat.PersonID(address).On(Email)
	a, err := r.Of(ctx, tx.Queries, email)
	if err != nil {
		return a, err
	}
	other, err := r.overriddenHolder(ctx, tx.Queries, email)
	if err != nil {
		return a, err
	}
	if other != nobody {
		const say = "your address belongs to the account %s, and the configuration gives it to %s; " +
			"an admin must take it from one of them"
		return a, Clash(fmt.Sprintf(say, other, a.Name))
	}
	if o.Governs(a) {
		return a, Problem("that address was another person's at the provider; ask an admin")
	}
	if a.Name == "" {
		a.Name, err = r.signUp(ctx, tx, o, subject, address)
		if err != nil {
			return a, err
		}
	}
	return a, r.link(ctx, tx, a.Name, subject)
}

// signUp makes a member of someone in the domain who has no account, and was not removed.
func (r Registry) signUp(
	ctx context.Context, tx *store.Tx, o OIDC, subject chat.Identity, address string,
) (string, error) {
	local, domain, _ := strings.Cut(address, "@")
	if o.Domain == "" || domain != o.Domain {
		return "", errNoAccount
	}
	wish := cmp.Or(strings.TrimLeft(unfitForName.ReplaceAllString(chat.Clip(local, 32), ""), "._-"), "user")
	names, err := r.namesToTry(ctx, tx.Queries, wish)
	if err != nil {
		return "", err
	}
	known := []chat.Identity{subject, chat.PersonID(address).On(Email)}
	for _, name := range names {
		// An earlier sign-up by this person would have got one of these names.
		known = append(known, removedName(name))
	}
	removed, err := everLinked(ctx, tx.Queries, known...)
	if err != nil {
		return "", err
	}
	if removed {
		return "", errRemoved
	}
	name := names[len(names)-1]
	return name, r.create(ctx, tx, name, Member)
}

// noteAddress gives an account with no address the one that it signed in with, so that the address counts as in use.
func (r Registry) noteAddress(ctx context.Context, tx *store.Tx, a Account, address string) error {
	if address == "" || holds(a, string(Email)+":") {
		return nil
	}
	id := chat.PersonID(address).On(Email)
	known, err := everLinked(ctx, tx.Queries, id)
	if err != nil || known || r.configures(id) {
		return err
	}
	return tx.SetIdentity(ctx, id, a.Name)
}

// namesToTry returns wish, wish2, wish3 and so on, up to the first name that is free.
func (r Registry) namesToTry(ctx context.Context, q *store.Queries, wish string) ([]string, error) {
	names := []string{wish}
	for {
		taken, err := r.lookAlike(ctx, q, names[len(names)-1])
		if err != nil {
			return nil, err
		}
		if taken == "" {
			return names, nil
		}
		names = append(names, fmt.Sprint(wish, len(names)+1))
	}
}
