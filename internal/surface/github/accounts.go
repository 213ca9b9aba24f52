package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// AccountPattern matches an entry of Options.Accounts: a login or an id.
const AccountPattern = `^\w[\w-]{0,99}$`

// registration is what GitHub says of the app itself.
type registration struct {
	slug string
	// ownerID is 0 when an enterprise owns the app, since an enterprise's id is not an account's.
	ownerID int64
}

func (a *App) registered(ctx context.Context) (registration, error) {
	return a.registration.Get(struct{}{}, 24*time.Hour, func() (registration, error) {
		app, err := a.describe(ctx)
		if err != nil {
			return registration{}, err
		}
		r := registration{slug: app.GetSlug()}
		if app.GetOwner().GetLogin() != "" {
			r.ownerID = app.GetOwner().GetID()
		}
		return r, nil
	})
}

func (a *App) describe(ctx context.Context) (*gh.App, error) {
	client, err := a.asApp()
	if err != nil {
		return nil, err
	}
	app, _, err := client.Apps.Get(ctx, "")
	if err != nil {
		return nil, surface.Classify(err)
	}
	return app, nil
}

// serves reports whether a user or an organisation owns the app or is listed. Anyone can install a public app.
func (a *App) serves(ctx context.Context, account *gh.User) (bool, error) {
	app, err := a.registered(ctx)
	if err != nil {
		return false, err
	}
	id, login := account.GetID(), account.GetLogin()
	if id == 0 || login == "" {
		return false, nil
	}
	return id == app.ownerID || surface.ListsAccount(a.Accounts, id, login), nil
}

// notServed is Gone, so that the account's repositories count as ones where the app is not installed.
func notServed(account *gh.User) error {
	login := chat.Clip(account.GetLogin(), 100)
	return &surface.Error{
		Fault: surface.Gone,
		Err:   fmt.Errorf("the account %q does not own the app; to serve it, add it to github.accounts", login),
	}
}

// installationOn finds the app's installation on a repository of an account that is served. It goes by ref's id only
// if that has no name. repoID is 0 unless ref has it or the repository has been renamed.
func (a *App) installationOn(ctx context.Context, ref repoRef) (_ *gh.Installation, repoID int64, _ error) {
	installation, resp, err := a.findInstallation(ctx, ref)
	if isGone(err) {
		return nil, 0, &surface.Error{
			Fault: surface.Gone, Err: errors.New("the GitHub App is not installed on the repository, or that does not exist"),
		}
	}
	if err != nil {
		return nil, 0, err
	}
	served, err := a.serves(ctx, installation.GetAccount())
	if err != nil {
		return nil, 0, err
	}
	if !served {
		return nil, 0, notServed(installation.GetAccount())
	}
	return installation, cmp.Or(ref.id, repoIDIn(resp.Request.URL)), nil
}

func (a *App) findInstallation(ctx context.Context, ref repoRef) (*gh.Installation, *gh.Response, error) {
	client, err := a.asApp()
	if err != nil {
		return nil, nil, err
	}
	if owner, name, ok := strings.Cut(ref.name, "/"); ok {
		return client.Apps.GetRepositoryInstallation(ctx, owner, name)
	}
	if ref.id == 0 {
		return nil, nil, surface.Refusal("that is not a repository on " + a.URL)
	}
	return client.Apps.GetRepositoryInstallationByID(ctx, ref.id)
}
