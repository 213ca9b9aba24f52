package github

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/surface"
)

// repoAt gives "owner/name", or "" for an address elsewhere.
func (a *App) repoAt(address string) string {
	name, ours := strings.CutPrefix(strings.TrimSuffix(address, ".git"), a.URL+"/")
	if !ours || !repoName.MatchString(name) {
		return ""
	}
	return name
}

// Hosts implements surface.Forge.
func (a *App) Hosts(repository string) bool { return a.repoAt(repository) != "" }

// IsPublic implements surface.Forge.
func (a *App) IsPublic(ctx context.Context, repository string) (bool, error) {
	r, err := a.in(ctx, a.repoAt(repository), http.MethodGet, "", nil)
	return r.Get("private").Type == gjson.False, err
}

// IssueToken implements surface.Forge.
func (a *App) IssueToken(ctx context.Context, repository string, write bool) (string, error) {
	return a.mint(ctx, a.repoAt(repository), permissions{Contents: map[bool]string{false: "read", true: "write"}[write]})
}

// Revoke implements surface.Forge.
func (a *App) Revoke(ctx context.Context, token string) error {
	_, err := a.call(ctx, token, http.MethodDelete, "/installation/token", nil)
	return err
}

// OpenPullRequest implements surface.Forge.
func (a *App) OpenPullRequest(ctx context.Context, repository string, p surface.PullRequest) (string, error) {
	repo := a.repoAt(repository)
	r, err := a.in(ctx, repo, http.MethodGet, "", nil)
	if err == nil {
		r, err = a.in(ctx, repo, http.MethodPost, "/pulls", surface.JSON(struct {
			Title string `json:"title"`
			Head  string `json:"head"`
			Base  string `json:"base"`
			Body  string `json:"body"`
			Draft bool   `json:"draft"`
		}{strings.ReplaceAll(p.Title, "@", "@\u2060"), p.Head, cmp.Or(p.Base, r.Get("default_branch").Str), surface.Comment(p.Text), p.Draft}))
	}
	if r.Status == http.StatusUnprocessableEntity {
		err = surface.Refusal(cmp.Or(r.Get("errors.0.message").Str, "its "+r.Get("errors.0.field").Str+" is not valid; push the branch first"))
	}
	return r.Get("html_url").Str, err
}
