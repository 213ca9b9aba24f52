package github

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/forge"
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

type newPullRequest struct {
	Title string `json:"title"`
	Head  string `json:"head"`
	Base  string `json:"base"`
	Body  string `json:"body"`
	Draft bool   `json:"draft"`
}

// OpenPullRequest implements surface.Forge.
func (a *App) OpenPullRequest(
	ctx context.Context, repository string, p forge.NewPullRequest,
) (pull forge.PullRequest, _ error) {
	repo := a.repoAt(repository)
	r, err := a.in(ctx, repo, http.MethodGet, "", nil)
	if err != nil {
		return pull, err
	}
	r, err = a.in(ctx, repo, http.MethodPost, "/pulls", surface.JSON(newPullRequest{
		Title: strings.ReplaceAll(p.Title, "@", "@\u2060"),
		Head:  p.Head,
		Base:  cmp.Or(p.Base, r.Get("default_branch").Str),
		Body:  surface.Comment(p.Text),
		Draft: p.Draft,
	}))
	if r.Status == http.StatusUnprocessableEntity {
		problem := r.Get("errors.0")
		invalid := "its " + problem.Get("field").Str + " is not valid; push the branch first"
		return pull, surface.Refusal(cmp.Or(problem.Get("message").Str, invalid))
	}
	pull.Item = forge.Item{Repository: repository, Number: r.Get("number").Int()}
	pull.Link = r.Get("html_url").Str
	return pull, err
}
