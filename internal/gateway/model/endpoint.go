package model

import (
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Endpoint is where calls go.
type Endpoint interface {
	// address takes a request that has the protocol's path. It sets the URL, and any header that the place needs.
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
