package console

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	oidcReturn = "/oidc/return"
	// oidcCookie holds the state, the nonce and the verifier, and so ties a sign-in to the browser that began it.
	oidcCookie = "parley_oidc"
)

func (v *visit) provider() (*oidc.Provider, *oauth2.Config, error) {
	if v.OIDC.Issuer == "" {
		return nil, nil, invalid("single sign-on is not set up")
	}
	bounded := surface.Bounded{RoundTripper: v.Transport, Bytes: 1 << 20}
	v.ctx = oidc.ClientContext(v.ctx, &http.Client{Transport: bounded, Timeout: 15 * time.Second})
	p, err := oidc.NewProvider(v.ctx, v.OIDC.Issuer)
	if err != nil {
		return nil, nil, err
	}
	return p, &oauth2.Config{
		ClientID:     v.OIDC.ClientID,
		ClientSecret: v.OIDC.ClientSecret,
		Endpoint:     p.Endpoint(),
		RedirectURL:  v.URL + oidcReturn,
		Scopes:       []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func beginOIDC(v *visit) error {
	_, client, err := v.provider()
	if err != nil {
		return err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	v.setCookie(oidcCookie, state+" "+nonce+" "+verifier, 10*time.Minute)
	return v.then(client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), nil)
}

func finishOIDC(v *visit) error {
	begun := strings.Fields(v.cookie(oidcCookie))
	v.setCookie(oidcCookie, "", -time.Second)
	if len(begun) != 3 || begun[0] != v.value("state") || v.value("code") == "" {
		return invalid("that sign-in was turned down, is over 10 minutes old, or began in another browser")
	}
	who, err := v.vouched(begun[1], begun[2])
	if err != nil {
		v.Log.Warn("a sign-in by OIDC failed", "err", err)
		return invalid("the identity provider's answer could not be verified; the server's log has the cause")
	}
	return v.startSession(func(ctx context.Context, tx *store.Tx) (string, error) {
		return v.Accounts.SignInByOIDC(ctx, tx, v.OIDC, who)
	})
}

// vouched exchanges the request's code, and returns whom the identity provider vouches for.
func (v *visit) vouched(nonce, verifier string) (who account.Claims, _ error) {
	provider, client, err := v.provider()
	if err != nil {
		return who, err
	}
	token, err := client.Exchange(v.ctx, v.value("code"), oauth2.VerifierOption(verifier))
	if err != nil {
		return who, err
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: client.ClientID}).Verify(v.ctx, raw)
	if err != nil {
		return who, err
	}
	if id.Nonce != nonce {
		return who, errors.New("its nonce is another sign-in's")
	}
	var claims struct {
		Email    string `json:"email"`
		Verified bool   `json:"email_verified"`
	}
	who.Subject = id.Subject
	if id.Claims(&claims) == nil && claims.Verified {
		who.Email = claims.Email
	}
	return who, nil
}
