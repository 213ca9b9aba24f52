package model

import (
	"cmp"
	"net/http"
)

// Login is all that the gateway needs to make a call in a payer's name. Each part can be replaced without the others.
type Login struct {
	Protocol Protocol
	Endpoint Endpoint
	SignIn   SignIn
	// Mode is how a program must speak to use this login.
	Mode Mode
}

// NewLogin picks the protocol, the endpoint and the sign-in that a provider's settings call for. It is cheap, and
// reads neither files nor the network.
func NewLogin(s Settings) Login {
	mode := s.Mode()
	if mode.Kind == KindOpenAI {
		endpoint := baseURL(cmp.Or(s.BaseURL, "https://api.openai.com/v1"))
		return Login{Protocol: responses{}, Endpoint: endpoint, SignIn: bearerKey(s.APIKey), Mode: mode}
	}
	endpoint := baseURL(cmp.Or(s.BaseURL, "https://api.anthropic.com"))
	return Login{Protocol: messages{}, Endpoint: endpoint, SignIn: headerKey{"X-Api-Key", s.APIKey}, Mode: mode}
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
