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

// Kind is a way to reach a model: a wire format, a form of address and a sign-in.
type Kind string

// The kinds of provider.
const (
	KindAnthropic Kind = "anthropic"
	KindOpenAI    Kind = "openai"
	KindBedrock   Kind = "bedrock"
	KindVertex    Kind = "vertex"
	KindFoundry   Kind = "foundry"
	KindAzure     Kind = "azure"
	KindChat      Kind = "chat"
)

// Settings are what the configuration, or a person, says about a provider.
type Settings struct {
	Provider Provider
	Kind     Kind
	// BaseURL is empty for the vendor's own address.
	BaseURL string
	// APIKey is sent as the kind's own API wants it, and Bearer as a bearer token. With neither, a cloud's credentials
	// come from its SDK's chain.
	APIKey, Bearer string
	// Headers are added to each call.
	Headers map[string]string
	// Region is Bedrock's or Vertex's, Project is Vertex's, and APIVersion is Azure's.
	Region, Project, APIVersion string
	// Models gives this provider's name for a model, where that is not the usual one.
	Models map[string]string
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
