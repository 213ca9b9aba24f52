package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// AccountPattern matches an entry of Options.Accounts: a login or an id.
const AccountPattern = `^\w[\w-]{0,99}$`

// registration is what GitHub says of the app itself.
type registration struct {
	slug string
	// ownerID is empty when an enterprise owns the app, since an enterprise's id is not an account's.
	ownerID string
}

func (a *App) registered(ctx context.Context) (registration, error) {
	return a.registration.Get(struct{}{}, 24*time.Hour, func() (registration, error) {
		r, err := a.asApp(ctx, http.MethodGet, "/app", nil)
		app := registration{slug: r.Get("slug").Str}
		if r.Get("owner.login").Exists() {
			app.ownerID = r.Get("owner.id").Raw
		}
		return app, err
	})
}

// serves reports whether a user or an organisation owns the app or is listed. Anyone can install a public app.
func (a *App) serves(ctx context.Context, account gjson.Result) (bool, error) {
	app, err := a.registered(ctx)
	if err != nil {
		return false, err
	}
	id, login := account.Get("id").Raw, account.Get("login").Str
	if id == "" || login == "" {
		return false, nil
	}
	listed := slices.ContainsFunc(a.Accounts, func(entry string) bool {
		// A number is only ever an id, or a stranger could register it as a login.
		if _, err := strconv.ParseUint(entry, 10, 64); err == nil {
			return entry == id
		}
		return strings.EqualFold(entry, login)
	})
	return id == app.ownerID || listed, nil
}

// notServed is Gone, so that the account's repositories count as ones where the app is not installed.
func notServed(account gjson.Result) error {
	login := chat.Clip(account.Get("login").Str, 100)
	return &surface.Error{
		Fault: surface.Gone,
		Err:   fmt.Errorf("the account %q does not own the app; to serve it, add it to github.accounts", login),
	}
}

// installationOn finds the id of the app's installation on a repository of an account that is served.
func (a *App) installationOn(ctx context.Context, repo string) (string, error) {
	r, err := a.asApp(ctx, http.MethodGet, "/repos/"+repo+"/installation", nil)
	if err != nil {
		return "", err
	}
	served, err := a.serves(ctx, r.Get("account"))
	if err != nil {
		return "", err
	}
	if !served {
		return "", notServed(r.Get("account"))
	}
	return r.Get("id").Raw, nil
}

// ignoredAccounts names the accounts, among the first page of installations, that are not served.
func (a *App) ignoredAccounts(ctx context.Context) ([]string, error) {
	r, err := a.asApp(ctx, http.MethodGet, fmt.Sprint("/app/installations?per_page=", pageSize), nil)
	if err != nil {
		return nil, err
	}
	var logins []string
	for _, account := range r.Get("#.account").Array() {
		served, err := a.serves(ctx, account)
		if err != nil {
			return nil, err
		}
		if login := account.Get("login").Str; !served && login != "" {
			logins = append(logins, chat.Clip(login, 100))
		}
	}
	return logins, nil
}
