package model

import (
	"net/http"
)

// Provider names a model provider. Prices and stored logins go by this name.
type Provider string

// The providers that the gateway can reach.
const (
	Anthropic Provider = "anthropic"
	OpenAI    Provider = "openai"
)

// Settings are what the configuration, or a person, says about a provider.
type Settings struct {
	Provider Provider
	BaseURL  string
	APIKey   string
}

// Login is all that the gateway needs to make a call in a payer's name. Each part can be replaced without the others.
type Login struct {
	Protocol Protocol
	Endpoint Endpoint
	SignIn   SignIn
}

// NewLogin picks the protocol, the endpoint and the sign-in that a provider's settings call for.
func NewLogin(s Settings) Login {
	if s.Provider == OpenAI {
		return Login{Protocol: responses{}, Endpoint: baseURL(s.BaseURL), SignIn: bearerKey(s.APIKey)}
	}
	return Login{Protocol: messages{}, Endpoint: baseURL(s.BaseURL), SignIn: headerKey{"X-Api-Key", s.APIKey}}
}

// loginTransport sends each request to a login's endpoint, signed.
type loginTransport struct {
	login Login
	next  http.RoundTripper
}

func (t loginTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if err := t.login.Endpoint.address(r); err != nil {
		return nil, err
	}
	// Signing comes last, because a signature may cover the address and the headers.
	if err := t.login.SignIn.sign(r); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(r)
}
