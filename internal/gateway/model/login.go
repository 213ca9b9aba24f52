package model

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
)

// Login is all that the gateway needs to make a call in a payer's name. Each part can be replaced without the others.
type Login struct {
	Protocol Protocol
	Endpoint Endpoint
	SignIn   SignIn
	// Mode is how a program must speak to use this login.
	Mode Mode
	// headers has the values of the owner's headers.
	headers []string
}

// NewLogin picks the protocol, the endpoint and the sign-in that a provider's settings call for. It is cheap, and
// reads neither files nor the network.
func NewLogin(s Settings) Login {
	var l Login
	switch s.Mode().Kind {
	case KindOpenAI:
		l = openAILogin(s)
	case KindBedrock:
		l = bedrockLogin(s)
	case KindVertex:
		l = vertexLogin(s)
	case KindFoundry:
		l = foundryLogin(s)
	case KindAzure:
		l = azureLogin(s)
	case KindChat:
		l = chatLogin(s)
	default:
		l = anthropicLogin(s)
	}
	l.Protocol = usualNames{Protocol: l.Protocol, names: s.Models}
	l.Mode = s.Mode()
	for _, value := range s.Headers {
		l.headers = append(l.headers, authScheme.ReplaceAllString(value, ""))
	}
	return l
}

const (
	anthropicURL = "https://api.anthropic.com"
	openAIURL    = "https://api.openai.com/v1"
)

func anthropicLogin(s Settings) Login {
	return Login{
		Protocol: messages{},
		Endpoint: modelInBody{Endpoint: baseURL(cmp.Or(s.BaseURL, anthropicURL)), names: s.Models},
		SignIn:   s.signIn("X-Api-Key", fixedKey{}),
	}
}

func openAILogin(s Settings) Login {
	return Login{
		Protocol: responses{},
		Endpoint: modelInBody{Endpoint: baseURL(cmp.Or(s.BaseURL, openAIURL)), names: s.Models},
		SignIn:   s.signIn(bearer, fixedKey{}),
	}
}

// loginTransport sends each request to a login's endpoint, signed.
type loginTransport struct {
	login Login
	next  http.RoundTripper
}

func (t loginTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := t.send(r)
	if unlisted, ok := errors.AsType[unlistedModel](err); ok {
		return notFound(unlisted.Error()), nil
	}
	if err != nil {
		return nil, err
	}
	// A cloud's credential may be revoked or replaced before its time. AWS says so with 403.
	refused := resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden
	if !refused || !t.login.SignIn.expire() {
		return resp, nil
	}
	resp.Body.Close()
	again := *r
	again.Body, err = r.GetBody()
	if err != nil {
		return nil, err
	}
	return t.send(&again)
}

func (t loginTransport) send(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	dropCallersChoices(r)
	if err := t.login.Endpoint.address(r); err != nil {
		return nil, err
	}
	// Signing comes last, because a signature may cover the address and the headers.
	if err := t.login.SignIn.sign(r); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(r)
}

// notFound answers as a provider does for a model that it does not have.
func notFound(message string) *http.Response {
	return &http.Response{
		Status:     "404 Not Found",
		StatusCode: http.StatusNotFound,
		Header:     http.Header{"Content-Type": {"application/json"}, "X-Should-Retry": {"false"}},
		Body:       io.NopCloser(bytes.NewReader(errorBody("not_found_error", message))),
	}
}
