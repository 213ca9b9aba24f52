package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	gh "github.com/google/go-github/v93/github"

	"parley/internal/surface"
)

const (
	pageSize     = 100
	maxRedirects = 3
)

// repoRef names a repository. The id, where it is known, holds through renames and transfers.
type repoRef struct {
	// name is "owner/name".
	name string
	id   int64
}

// repo is a client for one repository, with the name that the repository had when the token was minted.
type repo struct {
	*gh.Client
	owner, name string
	id          int64
}

// client gives a client whose token has this access to one repository.
func (a *App) client(ctx context.Context, ref repoRef, need access) (repo, error) {
	key := tokenKey{repo: ref, access: need}
	t, err := a.token(ctx, key)
	if err != nil {
		return repo{}, err
	}
	send := func(r *http.Request) (*http.Response, error) {
		// GitHub also leads on to an issue that has moved to another repository, which a token can read if it is public.
		if r.Response != nil && !t.covers(r.URL) {
			return nil, surface.Refusal("it has moved to another repository")
		}
		return a.sendIn(r, key)
	}
	client, err := a.newClient(send)
	return repo{Client: client, owner: t.owner, name: t.name, id: t.repoID}, err
}

// asApp gives a client for the calls that are about the app itself.
func (a *App) asApp() (*gh.Client, error) {
	return a.newClient(func(r *http.Request) (*http.Response, error) {
		signed, err := a.appToken()
		if err != nil {
			return nil, &surface.Error{Fault: surface.Unauthorized, Err: fmt.Errorf("private_key: %w", err)}
		}
		return a.send(r, signed)
	})
}

// appToken signs a short-lived token for the app itself.
func (a *App) appToken() (string, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(a.PrivateKey))
	if err != nil {
		return "", err
	}
	now := time.Now()
	claims := jwt.RegisteredClaims{
		Issuer:    a.AppID,
		IssuedAt:  jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute)),
	}
	return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
}

// newClient makes a client that remembers no rate limit, since pacing belongs to a surface's caller.
func (a *App) newClient(send transport) (*gh.Client, error) {
	client, err := gh.NewClient(
		gh.WithHTTPClient(&http.Client{Transport: send, CheckRedirect: checkRedirect}),
		gh.WithURLs(new(a.APIURL+"/"), nil),
		gh.WithUserAgent("parley"),
		gh.WithDisableRateLimitCheck(),
	)
	if err != nil {
		return nil, surface.Refusal("api_url: " + err.Error())
	}
	return client, nil
}

// checkRedirect keeps a write from turning into a read that looks like its success.
func checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) > maxRedirects || next.Method != before[0].Method {
		return surface.Refusal(before[0].Method + " " + before[0].URL.Path + ": GitHub's redirect cannot be followed")
	}
	return nil
}

// repoIDIn reads the id in an address to which GitHub leads on from a repository's former name, or gives 0.
func repoIDIn(address *url.URL) int64 {
	path := strings.TrimPrefix(address.Path, "/api/v3")
	rest, ok := strings.CutPrefix(path, "/repositories/")
	if !ok {
		return 0
	}
	digits, _, _ := strings.Cut(rest, "/")
	id, _ := strconv.ParseInt(digits, 10, 64)
	return id
}

// accepted counts a 202 as the success that it is.
func accepted(err error) error {
	if _, ok := errors.AsType[*gh.AcceptedError](err); ok {
		return nil
	}
	return err
}
