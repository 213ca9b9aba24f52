package chain

import (
	"context"
	"errors"
	"net/http"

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
	// The exchange of a service account's key takes only its client from the context, and not its deadline.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: patience})
	source, err := google.DefaultTokenSource(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return Credential{}, &failure{}
	}
	token, err := source.Token()
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return Credential{}, &failure{status: answer.Response.StatusCode}
	}
	if err != nil {
		return Credential{}, &failure{unreachable: true}
	}
	return Credential{Token: token.AccessToken, expires: token.Expiry}, nil
}
