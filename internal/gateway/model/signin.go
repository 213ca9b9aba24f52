package model

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"regexp"
	"sync"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"parley/internal/gateway/model/chain"
)

// ErrSignIn means that a cloud's chain has no credential that works. The text around it is safe to show.
var ErrSignIn = chain.ErrSignIn

// SignIn is how a call is authenticated.
type SignIn interface {
	// sign adds the credential to a request that is otherwise complete.
	sign(r *http.Request) error
	// secrets returns the values that no response may carry back into a sandbox.
	secrets() []string
	// expire drops a credential that the provider refused, and reports whether another can be had.
	expire() bool
}

// signIn picks the credential. keyHeader is where the kind wants an API key, and otherwise serves without one.
func (s Settings) signIn(keyHeader string, otherwise SignIn) SignIn {
	chosen := otherwise
	switch {
	case s.APIKey != "":
		chosen = fixedKey{keyHeader, s.APIKey}
	case s.Bearer != "":
		chosen = fixedKey{bearer, s.Bearer}
	}
	return withHeaders{SignIn: chosen, headers: s.Headers}
}

// bearer is the header of a bearer token.
const bearer = "Authorization"

// fixedKey is a key in a header. The zero value sends nothing, for a server that asks for no key.
type fixedKey struct {
	header, key string
}

func (k fixedKey) sign(r *http.Request) error {
	switch k.header {
	case "":
	case bearer:
		r.Header.Set(bearer, "Bearer "+k.key)
	default:
		r.Header.Set(k.header, k.key)
	}
	return nil
}

func (k fixedKey) secrets() []string { return []string{k.key} }
func (fixedKey) expire() bool        { return false }

// withHeaders adds the owner's headers, before the credential so that a signature covers them.
type withHeaders struct {
	SignIn
	headers map[string]string
}

func (h withHeaders) sign(r *http.Request) error {
	for name, value := range h.headers {
		r.Header.Set(name, value)
	}
	return h.SignIn.sign(r)
}

var (
	// secretHeader keeps a value such as a team's name from being masked in answers.
	secretHeader = regexp.MustCompile(`(?i)auth|key|token|secret|password|cookie`)
	authScheme   = regexp.MustCompile(`(?i)^(bearer|basic) +`)
)

func (h withHeaders) secrets() []string {
	all := h.SignIn.secrets()
	for name, value := range h.headers {
		if secretHeader.MatchString(name) {
			all = append(all, authScheme.ReplaceAllString(value, ""))
		}
	}
	return all
}

// chainKey tells apart the providers that have a chain.
type chainKey struct {
	mode    Mode
	baseURL string
}

// chains holds each provider's *chain.Chain, so that its credential outlasts a turn and a reload.
var chains sync.Map

// fromChain is a sign-in whose credential a cloud's SDK finds.
type fromChain struct{ chain *chain.Chain }

// keep returns the chain that the provider has, which the first time is fresh.
func (s Settings) keep(fresh *chain.Chain) fromChain {
	kept, _ := chains.LoadOrStore(chainKey{s.Mode(), s.BaseURL}, fresh)
	return fromChain{kept.(*chain.Chain)}
}

func (c fromChain) secrets() []string { return c.chain.Secrets() }

func (c fromChain) expire() bool {
	c.chain.Expire()
	return true
}

// cloudToken is Google's or Azure's bearer token.
type cloudToken struct{ fromChain }

func (t cloudToken) sign(r *http.Request) error {
	credential, err := t.chain.Get(r.Context())
	if err != nil {
		return err
	}
	return fixedKey{bearer, credential.Token}.sign(r)
}

// sigV4 is AWS's signature.
type sigV4 struct {
	fromChain
	service, region string
}

func (s sigV4) sign(r *http.Request) error {
	credential, err := s.chain.Get(r.Context())
	if err != nil {
		return err
	}
	digest, err := digestBody(r)
	if err != nil {
		return err
	}
	return v4.NewSigner().SignHTTP(r.Context(), credential.Keys, r, digest, s.service, s.region, time.Now())
}

func digestBody(r *http.Request) (string, error) {
	body, err := r.GetBody()
	if err != nil {
		return "", err
	}
	defer body.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, body)
	return hex.EncodeToString(hash.Sum(nil)), err
}
