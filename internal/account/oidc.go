package account

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"parley/internal/chat"
	"parley/internal/store"
)

// OIDC is an identity provider that people can sign in with.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// Domain, if set, makes a member of anyone with a verified address there.
	Domain string
}

// Vouched is who a provider says that someone is. Email is empty unless it is verified.
type Vouched struct{ Subject, Email string }

var unfitForName = regexp.MustCompile(`[^\pL\pN._-]`)

// SignInVouched returns a session's token. The first sign-in goes by the address, and later ones by the subject.
func (b Book) SignInVouched(ctx context.Context, tx *store.Tx, o OIDC, v Vouched) (session string, err error) {
	subject, email := chat.PersonID(store.Text(o.Issuer+" "+v.Subject)).On("oidc"), strings.ToLower(store.Text(v.Email))
	a, err := b.Of(ctx, tx.Queries, subject)
	if err == nil && a.Name == "" && email != "" {
		a, err = b.Of(ctx, tx.Queries, chat.PersonID(email).On("email"))
		if slices.ContainsFunc(a.Identities, func(id chat.Identity) bool { return strings.HasPrefix(string(id), "oidc:"+o.Issuer+" ") }) {
			return "", Problem("that address was another person's at the provider; ask an admin")
		}
	}
	local, domain, _ := strings.Cut(email, "@")
	if err == nil && a.Name == "" && o.Domain != "" && domain == o.Domain {
		a.Name, err = b.freeName(ctx, tx.Queries, local)
	}
	if err != nil || a.Name == "" {
		return "", cmp.Or[error](err, Problem("no account has your verified address; ask an admin for one"))
	}
	err = errors.Join(b.Set(ctx, tx, Account{Name: a.Name, Identities: []chat.Identity{subject}}), tx.Audit(ctx, a.Name, store.SignedIn, a.Name, "by OIDC"))
	if err != nil {
		return "", err
	}
	return tx.Issue(ctx, store.Session, a.Name, "", SessionFor)
}

func (b Book) freeName(ctx context.Context, q *store.Queries, wish string) (string, error) {
	wish = cmp.Or(strings.TrimLeft(unfitForName.ReplaceAllString(chat.Clip(wish, 32), ""), "._-"), "user")
	for name, n := wish, 2; ; name, n = fmt.Sprint(wish, n), n+1 {
		if taken, err := b.Named(ctx, q, name); taken.Name == "" {
			return name, err
		}
	}
}
