package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/surface"
)

const (
	// tokenFor is well within the hour that a token lasts.
	tokenFor = 45 * time.Minute
	// spreadsWithin is how long a new token may take to reach all of GitHub's servers. Octokit waits as long.
	spreadsWithin = 5 * time.Second
)

type tokenKey struct {
	repo   repoRef
	access access
}

// token is an installation's token for one repository.
type token struct {
	value       string
	mintedAt    time.Time
	owner, name string
	repoID      int64
}

// covers reports whether an address of the API is in the token's repository.
func (t token) covers(address *url.URL) bool {
	if id := repoIDIn(address); id != 0 {
		return id == t.repoID
	}
	path := strings.TrimPrefix(address.Path, "/api/v3") + "/"
	return strings.HasPrefix(strings.ToLower(path), strings.ToLower(t.path()))
}

func (a *App) token(ctx context.Context, key tokenKey) (token, error) {
	return a.tokens.Get(key, tokenFor, func() (token, error) {
		t, err := a.mint(ctx, key.repo, key.access)
		notThere := isGone(err) || statusOf(err) == http.StatusUnprocessableEntity
		if !notThere || key.repo.id == 0 {
			return t, err
		}
		// Another repository may have taken the name. The look-up by id comes second, since it is not documented.
		return a.mint(ctx, repoRef{id: key.repo.id}, key.access)
	})
}

// mint always names the repository and the permissions, since leaving either out grants all that there are.
func (a *App) mint(ctx context.Context, ref repoRef, need access) (token, error) {
	installation, id, err := a.installationOn(ctx, ref)
	if err != nil {
		return token{}, err
	}
	if err := permits(installation, need); err != nil {
		return token{}, err
	}
	t := token{repoID: id}
	t.owner, t.name, _ = strings.Cut(ref.name, "/")
	request := &gh.InstallationTokenOptions{Permissions: need.request()}
	if id != 0 {
		request.RepositoryIDs = []int64{id}
	} else {
		request.Repositories = []string{t.name}
	}
	app, err := a.asApp()
	if err != nil {
		return token{}, err
	}
	minted, _, err := app.Apps.CreateInstallationToken(ctx, installation.GetID(), request)
	if err != nil {
		return token{}, err
	}
	t.value = minted.GetToken()
	t.mintedAt = time.Now()
	if len(minted.Repositories) == 1 {
		t.repoID = minted.Repositories[0].GetID()
		t.owner, t.name, _ = strings.Cut(minted.Repositories[0].GetFullName(), "/")
	}
	return t, nil
}

// sendIn makes a call with a token that is kept. If the token has ceased to be good, the call has had no effect, and
// is made again with a new one.
func (a *App) sendIn(r *http.Request, key tokenKey) (*http.Response, error) {
	t, err := a.token(r.Context(), key)
	if err != nil {
		return nil, err
	}
	wasNew := t.isNew()
	resp, err := a.sendWith(r, t)
	if wasNew || !a.outlived(r.Context(), t, err) {
		return resp, err
	}
	a.tokens.Forget(key)
	renewed, err := a.token(r.Context(), key)
	if err != nil {
		return nil, err
	}
	// The repository may have a new name, and another may have its old one.
	r = r.Clone(r.Context())
	r.URL.Path = strings.Replace(r.URL.Path, t.path(), renewed.path(), 1)
	r.URL.RawPath = strings.Replace(r.URL.RawPath, t.path(), renewed.path(), 1)
	return a.sendWith(r, renewed)
}

// path begins the paths of the API that are in the token's repository.
func (t token) path() string { return "/repos/" + t.owner + "/" + t.name + "/" }

func (t token) isNew() bool { return time.Since(t.mintedAt) < spreadsWithin }

// sendWith makes a call, and repeats it for as long as a failure may mean that the token is too new.
func (a *App) sendWith(r *http.Request, t token) (*http.Response, error) {
	for wait := 250 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		wasNew := t.isNew()
		resp, err := a.send(r, t.value)
		unknown := statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusNotFound
		if !unknown || !wasNew {
			return resp, err
		}
		select {
		case <-time.After(wait):
		case <-r.Context().Done():
			return nil, &surface.Error{Fault: surface.Outage, Err: r.Context().Err()}
		}
	}
}

// outlived reports whether a call has failed because its token was revoked, or because the token's repository is no
// longer the one of that name.
func (a *App) outlived(ctx context.Context, t token, failure error) bool {
	status := statusOf(failure)
	if status == http.StatusUnauthorized {
		return true
	}
	if status != http.StatusNotFound && status != http.StatusForbidden || !surface.Classify(failure).Final() {
		return false
	}
	client, err := a.newClient(func(r *http.Request) (*http.Response, error) { return a.send(r, t.value) })
	if err != nil {
		return false
	}
	reached, _, err := client.Apps.ListRepos(ctx, nil)
	return err == nil && !slices.ContainsFunc(reached.Repositories, func(r *gh.Repository) bool {
		return strings.EqualFold(r.GetFullName(), t.owner+"/"+t.name)
	})
}

// IssueToken implements surface.Forge.
func (a *App) IssueToken(ctx context.Context, repository string, write bool) (string, error) {
	if write {
		return a.lend(ctx, repository, toPush)
	}
	return a.lend(ctx, repository, toFetch)
}

// IssueWorkflowToken implements surface.WorkflowTokens.
func (a *App) IssueWorkflowToken(ctx context.Context, repository string) (string, error) {
	return a.lend(ctx, repository, toPushWorkflows)
}

// lend mints a token for git. Git tries nothing twice, so lend waits until GitHub knows the token.
func (a *App) lend(ctx context.Context, repository string, need access) (string, error) {
	t, err := a.mint(ctx, repoRef{name: a.repoAt(repository)}, need)
	if err != nil {
		return "", surface.Classify(err)
	}
	client, err := a.newClient(func(r *http.Request) (*http.Response, error) { return a.sendWith(r, t) })
	if err != nil {
		return "", err
	}
	// Git may well work while the API is down or its limit is spent, so the token is lent whatever the answer.
	_, _, _ = client.Repositories.Get(ctx, t.owner, t.name)
	return t.value, nil
}

// Revoke implements surface.Forge.
func (a *App) Revoke(ctx context.Context, value string) error {
	client, err := a.newClient(func(r *http.Request) (*http.Response, error) { return a.send(r, value) })
	if err != nil {
		return err
	}
	_, err = client.Apps.RevokeInstallationToken(ctx)
	return err
}
