package model

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
)

// Endpoint is where calls go.
type Endpoint interface {
	// address takes a request that has the protocol's path. It sets the URL, and what the place needs in the body.
	address(r *http.Request) error
}

// baseURL is an endpoint that serves the protocol's paths below one URL.
type baseURL string

func (b baseURL) address(r *http.Request) error {
	base, err := url.Parse(string(b))
	if err != nil {
		return err
	}
	(&httputil.ProxyRequest{Out: r}).SetURL(base)
	return nil
}

// withPath gives an address that is only a host the path at which the kind's API is.
func withPath(address, path string) baseURL {
	address = strings.TrimSuffix(address, "/")
	if parsed, err := url.Parse(address); err == nil && parsed.Path == "" {
		return baseURL(address + path)
	}
	return baseURL(address)
}

var errNotInference = errors.New("the path is not one of this provider's")

// unlistedModel is a name for which the gateway can make no id.
type unlistedModel string

func (name unlistedModel) Error() string {
	return fmt.Sprintf("model: %.200q is no usual name of a model; list it in the provider's models", string(name))
}

// modelInBody is an endpoint whose requests name their model in the body.
type modelInBody struct {
	Endpoint
	names modelNames
	// spell is for a model that names lacks. If it is nil, such a model keeps its name.
	spell func(name string) (string, error)
}

func (e modelInBody) address(r *http.Request) error {
	if len(e.names) > 0 || e.spell != nil {
		if err := e.rename(r); err != nil {
			return err
		}
	}
	return e.Endpoint.address(r)
}

func (e modelInBody) rename(r *http.Request) error {
	b, err := copyBody(r)
	if err != nil {
		return err
	}
	asked := b.field("model").Str
	own, listed := e.names.listed(asked)
	if !listed && e.spell == nil {
		return nil
	}
	if !listed {
		own, err = e.spell(asked)
		if err != nil {
			return err
		}
	}
	b.set("model", quote(own))
	b.attach(r)
	return nil
}
