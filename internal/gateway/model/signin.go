package model

import "net/http"

// SignIn is how a call is authenticated.
type SignIn interface {
	// sign adds the credential to a request that is otherwise complete.
	sign(r *http.Request) error
	// secrets returns the values that no response may carry back into a sandbox.
	secrets() []string
}

// headerKey is an API key that has a header of its own.
type headerKey struct {
	header, key string
}

func (k headerKey) sign(r *http.Request) error {
	r.Header.Set(k.header, k.key)
	return nil
}

func (k headerKey) secrets() []string { return []string{k.key} }

// bearerKey is an API key that is sent as a bearer token.
type bearerKey string

func (k bearerKey) sign(r *http.Request) error {
	r.Header.Set("Authorization", "Bearer "+string(k))
	return nil
}

func (k bearerKey) secrets() []string { return []string{string(k)} }
