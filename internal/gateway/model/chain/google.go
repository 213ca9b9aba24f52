package chain

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// Google is Google's Application Default Credentials.
func Google() *Chain {
	return &Chain{
		cloud:  "Google Cloud",
		advice: "give the server a service account, or GOOGLE_APPLICATION_CREDENTIALS",
		search: searchGoogle,
	}
}

func searchGoogle(ctx context.Context) (Credential, *failure) {
	var exchange watchedExchange
	// The exchange of a service account's key takes only its client from the context, and not its deadline.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: &exchange, Timeout: patience})
	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return Credential{}, &failure{}
	}
	token, err := source.Token()
	switch {
	case err == nil:
		return Credential{Token: token.AccessToken, expires: token.Expiry}, nil
	case exchange.failed != nil:
		return Credential{}, exchange.failed
	default:
		// The metadata server has a client of its own, and a key that cannot be read fails before any call.
		_, notConnected := errors.AsType[*url.Error](err)
		return Credential{}, &failure{unreachable: true, maybeEmpty: !notConnected}
	}
}

// watchedExchange notes how the last call for a token failed, since most of the SDK's errors are only text.
type watchedExchange struct{ failed *failure }

func (w *watchedExchange) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(r)
	switch {
	case err != nil:
		w.failed = &failure{unreachable: true}
	case resp.StatusCode >= http.StatusBadRequest:
		w.failed = &failure{status: resp.StatusCode}
	default:
		w.failed = nil
	}
	return resp, err
}
