package console

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/store"
)

// ways are the ways of signing in that the console offers.
type ways struct {
	OIDC bool
	Site account.Site
}

func (v *visit) ways() ways { return ways{OIDC: v.OIDC.Issuer != "", Site: account.SiteOf(v.URL)} }

// ownAccount is the page on which people manage how they sign in.
type ownAccount struct {
	account.Account
	Site     account.Site
	Passkeys []store.Passkey
	// Governed is set if the account signs in through the identity provider alone.
	Governed bool
}

func showAccount(v *visit) error {
	keys, err := v.Ops.People.PasskeysOf(v.ctx, v.by, v.who.Name)
	own := ownAccount{Account: v.who, Site: account.SiteOf(v.URL), Passkeys: keys, Governed: v.OIDC.Governs(v.who)}
	return v.show(frame{Title: "Your account", Scripts: []string{"passkeys.js"}}, accountPage(own), err)
}

// lockedOut reports whether the visitor would need an admin's link after signing out.
func (v *visit) lockedOut() (bool, error) {
	if v.OIDC.Issuer != "" && slices.ContainsFunc(v.who.Identities, account.SignsIn) {
		return false, nil
	}
	keys, err := v.Ops.People.PasskeysOf(v.ctx, v.by, v.who.Name)
	site := account.SiteOf(v.URL)
	return !slices.ContainsFunc(keys, func(k store.Passkey) bool { return k.Site == site.Host }), err
}

func (v *visit) challenge(c account.Challenge, err error) error {
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(v.w).Encode(c) // it fails only when the reader has left
	return nil
}

func (v *visit) proof() account.Proof {
	return account.Proof{State: v.value("state"), Credential: v.value("credential")}
}

func beginPasskey(v *visit) error {
	return v.challenge(v.Ops.People.BeginPasskey(v.ctx, v.by, v.OIDC, v.value("name")))
}

func addPasskey(v *visit) error {
	return v.then("/account", v.Ops.People.AddPasskey(v.ctx, v.by, v.OIDC, v.value("name"), v.proof()))
}

func removePasskey(v *visit) error {
	return v.then(v.backOr("/account"), v.Ops.People.RemovePasskey(v.ctx, v.by, v.value("name"), v.value("id")))
}

func beginPasskeySignIn(v *visit) error {
	return v.challenge(v.Ops.People.Passkeys(v.OIDC).BeginSignIn())
}

func signInByPasskey(v *visit) error {
	return v.startSession(func(ctx context.Context, tx *store.Tx) (string, error) {
		return v.Ops.People.Passkeys(v.OIDC).SignIn(ctx, tx, v.proof())
	})
}

func linkDevice(v *visit) error {
	path, err := v.Ops.People.LinkDevice(v.ctx, v.by, v.OIDC)
	if err != nil {
		return err
	}
	isLocal := account.SiteOf(v.URL).Host == "localhost"
	return v.tell(http.StatusOK, outcome{Dialog: v.html(deviceDialog(v.URL+path, isLocal))})
}

// moveToSite signs the visitor in at the address where passkeys work, which has cookies of its own.
func moveToSite(v *visit) error {
	site := account.SiteOf(v.URL)
	if site.Origin == "" {
		return account.ErrNoSite
	}
	path, err := v.Ops.People.LinkDevice(v.ctx, v.by, v.OIDC)
	return v.then(withQuery(site.Origin+path, "back", "/account"), err)
}

func unlinkOwn(v *visit) error {
	return v.then(v.backOr("/account"), v.Ops.People.UnlinkOwn(v.ctx, v.by, chat.Identity(v.value("identity"))))
}
