package account

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"parley/internal/lib/secret"
	"parley/internal/store"
)

const (
	maxPasskeys    = 20
	maxPasskeyName = 60
	// challengeFor is how long a person has to answer their browser's prompt.
	challengeFor = 5 * time.Minute
)

const (
	errStaleChallenge Problem = "that attempt has expired or was used; try again"
	errUnknownPasskey Problem = "Parley does not know that passkey; it may have been removed"
	errCopiedPasskey  Problem = "that passkey's counter has gone back, so it may have been copied; sign in another way"
)

// Passkeys adds passkeys to accounts, and signs people in with them.
type Passkeys struct {
	Accounts Registry
	Site     Site
	OIDC     OIDC
	// Sealer lets the browser hold a challenge, so that someone who is not signed in makes the server store nothing.
	Sealer *secret.Sealer
}

// Challenge is what a browser needs to make or use a passkey.
type Challenge struct {
	// Options are for navigator.credentials.
	Options json.RawMessage `json:"options"`
	// State comes back in the Proof.
	State string `json:"state"`
}

// Proof is a browser's answer to a Challenge. Credential is JSON.
type Proof struct{ State, Credential string }

// keyHolder is an account as the library sees it.
type keyHolder struct {
	name        string
	handle      []byte
	credentials []webauthn.Credential
}

func (h keyHolder) WebAuthnID() []byte                         { return h.handle }
func (h keyHolder) WebAuthnName() string                       { return h.name }
func (h keyHolder) WebAuthnDisplayName() string                { return h.name }
func (h keyHolder) WebAuthnCredentials() []webauthn.Credential { return h.credentials }

// holderOf gives an account with no passkey a new handle, so that the next holder of a name shares none with the last.
func holderOf(name string, keys ...store.Passkey) (keyHolder, error) {
	h := keyHolder{name: name, handle: []byte(rand.Text()), credentials: make([]webauthn.Credential, len(keys))}
	for i, key := range keys {
		h.handle = []byte(key.Handle)
		if err := json.Unmarshal([]byte(key.Credential), &h.credentials[i]); err != nil {
			return h, fmt.Errorf("read a passkey of %s: %w", name, err)
		}
	}
	return h, nil
}

func (p Passkeys) verifier() (*webauthn.WebAuthn, error) {
	if p.Site == (Site{}) {
		return nil, ErrNoSite
	}
	timeout := webauthn.TimeoutConfig{Enforce: true, Timeout: challengeFor, TimeoutUVD: challengeFor}
	return webauthn.New(&webauthn.Config{
		RPID: p.Site.Host, RPDisplayName: "Parley", RPOrigins: []string{p.Site.Origin},
		// A passkey is all that a person shows, so it must name its account and ask for a PIN or a fingerprint.
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementRequired, RequireResidentKey: new(true),
			UserVerification: protocol.VerificationRequired,
		},
		Timeouts: webauthn.TimeoutsConfig{Login: timeout, Registration: timeout},
	})
}

// A challenge is sealed to its purpose, and serves no other.
const signingIn = "passkey sign-in"

func addingFor(name string) string { return "new passkey of " + name }

func (p Passkeys) challenge(purpose string, options any, session *webauthn.SessionData) (Challenge, error) {
	public, err := json.Marshal(options)
	if err != nil {
		return Challenge{}, err
	}
	state, err := json.Marshal(session)
	return Challenge{Options: public, State: p.Sealer.Seal(purpose, state)}, err
}

// spend opens a challenge's state, once. A proof that then fails rolls the transaction back.
func (p Passkeys) spend(ctx context.Context, tx *store.Tx, purpose, state string) (webauthn.SessionData, error) {
	var session webauthn.SessionData
	opened, err := p.Sealer.Open(purpose, state)
	if err != nil {
		return session, errStaleChallenge
	}
	if err := json.Unmarshal(opened, &session); err != nil {
		return session, err
	}
	fresh, err := tx.FirstUse(ctx, store.Challenge, session.Challenge, session.Expires.Add(challengeFor))
	if err != nil {
		return session, err
	}
	if !fresh || time.Now().After(session.Expires) {
		return session, errStaleChallenge
	}
	return session, nil
}

func unverified(err error) error { return Problem("the passkey could not be verified: " + err.Error()) }

// mayAdd returns an account's passkeys if it can have another of that name.
func (p Passkeys) mayAdd(ctx context.Context, q *store.Queries, account, name string) ([]store.Passkey, error) {
	if name == "" || name != store.Text(name) || utf8.RuneCountInString(name) > maxPasskeyName {
		return nil, Problem(fmt.Sprintf("give the passkey a name of up to %d characters", maxPasskeyName))
	}
	if err := p.Accounts.checkOwnWays(ctx, q, p.OIDC, account); err != nil {
		return nil, err
	}
	keys, err := q.PasskeysOf(ctx, account)
	if err == nil && len(keys) >= maxPasskeys {
		return nil, Problem(fmt.Sprintf("an account can have %d passkeys; remove one first", maxPasskeys))
	}
	return keys, err
}

// BeginAdding asks a browser to make a passkey for an account.
func (p Passkeys) BeginAdding(ctx context.Context, q *store.Queries, account, name string) (Challenge, error) {
	verifier, err := p.verifier()
	if err != nil {
		return Challenge{}, err
	}
	keys, err := p.mayAdd(ctx, q, account, name)
	if err != nil {
		return Challenge{}, err
	}
	holder, err := holderOf(account, keys...)
	if err != nil {
		return Challenge{}, err
	}
	existing := webauthn.Credentials(holder.credentials).CredentialDescriptors()
	creation, session, err := verifier.BeginRegistration(holder, webauthn.WithExclusions(existing))
	if err != nil {
		return Challenge{}, err
	}
	return p.challenge(addingFor(account), creation.Response, session)
}

// Add stores the passkey that a browser has made.
func (p Passkeys) Add(ctx context.Context, tx *store.Tx, account, name string, proof Proof) error {
	verifier, err := p.verifier()
	if err != nil {
		return err
	}
	if _, err := p.mayAdd(ctx, tx.Queries, account, name); err != nil {
		return err
	}
	session, err := p.spend(ctx, tx, addingFor(account), proof.State)
	if err != nil {
		return err
	}
	response, err := protocol.ParseCredentialCreationResponseBody(strings.NewReader(proof.Credential))
	if err != nil {
		return unverified(err)
	}
	credential, err := verifier.CreateCredential(keyHolder{name: account, handle: session.UserID}, session, response)
	if err != nil {
		return unverified(err)
	}
	stored, err := json.Marshal(credential)
	if err != nil {
		return err
	}
	added, err := tx.AddPasskey(ctx, store.AddPasskeyParams{
		ID: base64.RawURLEncoding.EncodeToString(credential.ID), Account: account, Name: name, Site: p.Site.Host,
		Handle: string(session.UserID), Credential: string(stored), CreatedAt: store.Now(),
	})
	if err == nil && added == 0 {
		return Clash("that passkey has been added already")
	}
	return err
}

// BeginSignIn asks a browser for any passkey of this site.
func (p Passkeys) BeginSignIn() (Challenge, error) {
	verifier, err := p.verifier()
	if err != nil {
		return Challenge{}, err
	}
	assertion, session, err := verifier.BeginDiscoverableLogin()
	if err != nil {
		return Challenge{}, err
	}
	return p.challenge(signingIn, assertion.Response, session)
}

// SignIn returns a session's token for the account whose passkey has answered.
func (p Passkeys) SignIn(ctx context.Context, tx *store.Tx, proof Proof) (string, error) {
	session, err := p.spend(ctx, tx, signingIn, proof.State)
	if err != nil {
		return "", err
	}
	response, err := protocol.ParseCredentialRequestResponseBody(strings.NewReader(proof.Credential))
	if err != nil {
		return "", unverified(err)
	}
	key, err := tx.GetPasskey(ctx, base64.RawURLEncoding.EncodeToString(response.RawID))
	if store.NotFound(err) {
		return "", errUnknownPasskey
	}
	if err != nil {
		return "", err
	}
	if err := p.use(ctx, tx, key, session, response); err != nil {
		return "", err
	}
	if err := p.Accounts.checkOwnWays(ctx, tx.Queries, p.OIDC, key.Account); err != nil {
		return "", err
	}
	return startSession(ctx, tx, key.Account, "by the passkey "+key.Name)
}

// use checks a passkey's signature, and stores its new counter.
func (p Passkeys) use(
	ctx context.Context, tx *store.Tx, key store.Passkey,
	session webauthn.SessionData, response *protocol.ParsedCredentialAssertionData,
) error {
	verifier, err := p.verifier()
	if err != nil {
		return err
	}
	holder, err := holderOf(key.Account, key)
	if err != nil {
		return err
	}
	find := func(_, _ []byte) (webauthn.User, error) { return holder, nil }
	_, credential, err := verifier.ValidatePasskeyLogin(find, session, response)
	if err != nil {
		return unverified(err)
	}
	if credential.Authenticator.CloneWarning {
		return errCopiedPasskey
	}
	stored, err := json.Marshal(credential)
	if err != nil {
		return err
	}
	return tx.UsePasskey(ctx, key.ID, string(stored), store.Now())
}
