// Package githubtest is a strict fake of GitHub, with one app, echo, that is installed on the organisation acme.
// Its repositories are in memory, which works under synctest, or after UseGit on a real git host.
//
// A method that plays a person returns once its webhooks are delivered. Those of the app's own calls come later.
package githubtest

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"parley/internal/surface/github"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// Repository is the one that the fake begins with.
const Repository = "acme/app"

// GitHub is the service. Its fields are set while nothing runs, or inside With.
type GitHub struct {
	*st.Fake
	// Repo is the one named by Repository.
	*Repo
	Options github.Options
	// Foreign is set when the app belongs to another account than the one that has installed it.
	Foreign bool
	// Granted has the level of each permission that the installations have. It begins without workflows.
	Granted map[string]string
	// Events are those that the app is sent.
	Events []string
	// TokenLag is how long a new token is answered with LagStatus, which is 401 unless it is set.
	TokenLag  time.Duration
	LagStatus int

	routes        []*route
	installations []installation
	tokens        map[string]*token
	minted        int
	tooQuick      bool
	site          *site

	repos       []*Repo
	comments    []*Comment
	reviews     []*review
	checks      []*check
	attachments []attachment
	reactions   map[string]bool

	queued     []delivery
	deliveries []delivery
	newest     delivery
	delivering sync.WaitGroup
}

// New starts the fake.
func New(t testing.TB, serve func(http.Handler) *webtest.Server) *GitHub {
	g := &GitHub{
		Fake: st.NewFake(t, serve),
		Granted: map[string]string{
			"metadata": "read", "contents": "write", "issues": "write", "pull_requests": "write",
			"checks": "write", "statuses": "read", "actions": "read",
		},
		Events: []string{
			"issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment",
			"pull_request_review_thread", "push", "check_run", "check_suite", "status", "repository", "delete",
		},
		LagStatus:     http.StatusUnauthorized,
		installations: []installation{{id: 9, account: "acme"}},
		tokens:        map[string]*token{},
		reactions:     map[string]bool{},
	}
	t.Cleanup(g.awaitDeliveries)
	g.Options = github.Options{
		AppID: "42", PrivateKey: st.KeyPEM(), WebhookSecret: "dummy-webhook-secret",
		URL: "https://github.invalid", APIURL: g.URL,
	}
	g.UseSchema(descriptionPath())
	g.NeedSchema(graphSchemaPath())
	g.Repo = g.NewRepo(Repository)
	g.serveRoutes()
	g.serveApp()
	g.serveDeliveries()
	g.serveUsers()
	g.serveRepositories()
	g.serveIssues()
	g.serveSearch()
	g.servePulls()
	g.serveComments()
	g.serveReviews()
	g.serveChecks()
	g.serveAttachments()
	g.serveGraphQL()
	return g
}

// now is as exact as GitHub's times are.
func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// joined makes one JSON object of the members of several.
func joined(objects ...json.RawMessage) json.RawMessage {
	all := json.RawMessage("{")
	for _, o := range objects {
		if len(o) <= len("{}") {
			continue
		}
		if len(all) > 1 {
			all = append(all, ',')
		}
		all = append(all, o[1:len(o)-1]...)
	}
	return append(all, '}')
}

// orNull is nil for a zero value.
func orNull[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// mapped is never nil, so that it is a list in JSON.
func mapped[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, v := range all {
		out[i] = f(v)
	}
	return out
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

// first is nil if nothing fits.
func first[T any](all []*T, fits func(*T) bool) *T {
	if i := slices.IndexFunc(all, fits); i >= 0 {
		return all[i]
	}
	return nil
}
