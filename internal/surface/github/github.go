// Package github connects one GitHub App.
package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "github"

// Options describe an app.
type Options struct {
	// PrivateKey is PEM.
	AppID, PrivateKey, WebhookSecret string
	// URL is the site's and APIURL its API's, with no final slash.
	URL, APIURL string
	// Accounts are the users and organisations that are served besides the app's owner, by login or id.
	Accounts []string
}

// Secrets implements surface.Setup.
func (o Options) Secrets() []string { return []string{o.PrivateKey, o.WebhookSecret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface {
	return &App{Options: o, env: env.WithBreaker(nil)}
}

// ValidKey reports whether this is an app's private key.
func ValidKey(pem string) bool {
	_, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem))
	return err == nil
}

// App is a connected GitHub App.
type App struct {
	Options
	surface.ForgeAuthors
	surface.ForgeReader
	surface.ForgeWriter

	env  surface.Env
	hook surface.Hook

	registration surface.Cache[struct{}, registration]
	// tokens are the app's own, by repository.
	tokens  surface.Cache[string, string]
	writers surface.Cache[string, bool]
	// reactions holds the path of each reaction that shows a status, by its message.
	reactions sync.Map
}

var _ interface {
	surface.Surface
	surface.Editor
	surface.Finder
	surface.StatusIndicator
	surface.HistoryReader
	surface.Directory
	surface.BacklogReader
	surface.Webhook
	surface.Linker
	surface.Completer
	surface.Forge
	surface.Checker
} = (*App)(nil)

// Limits implements surface.Surface.
func (*App) Limits() chat.Limits {
	return chat.Limits{NeedsMention: true, Steers: true, Whole: true, SweepEvery: 2 * time.Minute}
}

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	return a.hook.Listen(ctx, sink, func() (surface.Identity, error) {
		slug, err := a.self(ctx)
		return surface.Identity{Self: appID(slug)}, err
	})
}

// appID cannot be taken for a person's, which is a number.
func appID(slug string) chat.PersonID { return chat.PersonID("app/" + strings.ToLower(slug)) }

func (a *App) self(ctx context.Context) (string, error) {
	app, err := a.registered(ctx)
	return app.slug, err
}

func (a *App) call(ctx context.Context, token, method, path string, body []byte) (surface.Reply, error) {
	r, err := a.env.Do(ctx, surface.Call{
		Name: method + " " + path, Method: method, URL: a.APIURL + path, Authorization: "Bearer " + token, Body: body,
	})
	mayBeLimited := r.Status == http.StatusForbidden || r.Status == http.StatusTooManyRequests
	if !mayBeLimited || r.Header.Get("Retry-After") != "" {
		return r, err
	}
	if wait := rateLimitWait(r); wait > 0 {
		failed := surface.Classify(err)
		failed.Fault = surface.Throttled
		failed.RetryAfter = wait
	}
	return r, err
}

// rateLimitWait is how long to wait after a refusal that has no Retry-After, or 0 if no rate limit caused the refusal.
func rateLimitWait(r surface.Reply) time.Duration {
	// Every answer gives the hourly limit's reset, which says nothing of the limits on bursts.
	if r.Header.Get("X-Ratelimit-Remaining") == "0" {
		reset, _ := strconv.ParseInt(r.Header.Get("X-Ratelimit-Reset"), 10, 64)
		return min(max(time.Until(time.Unix(reset, 0)), time.Minute), time.Hour)
	}
	if strings.Contains(r.Get("message").Str, "rate limit") {
		return time.Minute
	}
	return 0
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

func (a *App) asApp(ctx context.Context, method, path string, body []byte) (surface.Reply, error) {
	token, err := a.appToken()
	if err != nil {
		return surface.Reply{}, &surface.Error{Fault: surface.Unauthorized, Err: fmt.Errorf("private_key: %w", err)}
	}
	return a.call(ctx, token, method, path, body)
}

type permissions struct {
	Contents     string `json:"contents,omitempty"`
	Issues       string `json:"issues,omitempty"`
	PullRequests string `json:"pull_requests,omitempty"`
}

// mint always names the repository and the permissions, since leaving either out grants all that there are.
func (a *App) mint(ctx context.Context, repo string, p permissions) (string, error) {
	installation, err := a.installationOn(ctx, repo)
	if err != nil {
		return "", err
	}
	body := surface.JSON(struct {
		Repositories []string    `json:"repositories"`
		Permissions  permissions `json:"permissions"`
	}{[]string{path.Base(repo)}, p})
	r, err := a.asApp(ctx, http.MethodPost, "/app/installations/"+installation+"/access_tokens", body)
	return r.Get("token").Str, err
}

// in makes a call below a repository, as the app.
func (a *App) in(ctx context.Context, repo, method, path string, body []byte) (surface.Reply, error) {
	token, err := a.tokens.Get(repo, 45*time.Minute, func() (string, error) {
		return a.mint(ctx, repo, permissions{Contents: "read", Issues: "write", PullRequests: "write"})
	})
	if err != nil {
		return surface.Reply{}, err
	}
	r, err := a.call(ctx, token, method, "/repos/"+repo+path, body)
	if r.Status == http.StatusUnauthorized {
		a.tokens.Forget(repo)
	}
	return r, err
}

const (
	pageSize = 100
	// maxPages covers the 3,000 files that GitHub lists of a pull request.
	maxPages = 30
)

// list reads every page. path has a query already.
func (a *App) list(ctx context.Context, repo, path string) (all []gjson.Result, _ error) {
	for page := 1; ; page++ {
		r, err := a.in(ctx, repo, http.MethodGet, fmt.Sprintf("%s&per_page=%d&page=%d", path, pageSize, page), nil)
		if err != nil {
			return nil, err
		}
		items := r.Array()
		all = append(all, items...)
		if len(items) < pageSize || page == maxPages {
			return all, nil
		}
	}
}

// Check implements surface.Checker.
func (a *App) Check(ctx context.Context, _ []string) (string, error) {
	app, err := a.asApp(ctx, http.MethodGet, "/app", nil)
	if err != nil {
		return "", fmt.Errorf("%w; check app_id and private_key", err)
	}
	var problems []error
	for _, name := range []string{"contents", "issues", "pull_requests"} {
		if app.Get("permissions."+name).Str != "write" {
			problems = append(problems, fmt.Errorf("the app cannot write %s; change that under Permissions & events", name))
		}
	}
	for _, name := range []string{"issue_comment", "pull_request_review", "pull_request_review_comment"} {
		if !app.Get(`events.#(=="` + name + `")`).Exists() {
			problems = append(problems, fmt.Errorf("the app is not sent %s events; subscribe under Permissions & events", name))
		}
	}
	if app.Get("installations_count").Raw == "0" {
		problems = append(problems, errors.New("the app is not installed anywhere; do that under Install App"))
	}
	found := "@" + chat.Clip(app.Get("slug").Str, 80)
	ignored, err := a.ignoredAccounts(ctx)
	if err != nil {
		problems = append(problems, fmt.Errorf("list the app's installations: %w", err))
	}
	if len(ignored) > 0 {
		found += "; installed by accounts that are not in accounts, and so are ignored: " + strings.Join(ignored, ", ")
	}
	return found, errors.Join(problems...)
}
