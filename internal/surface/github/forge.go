package github

import (
	"context"
	"strings"

	gh "github.com/google/go-github/v93/github"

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

// clientAt is client for a repository's URL.
func (a *App) clientAt(ctx context.Context, repository string, need access) (repo, error) {
	return a.client(ctx, repoRef{name: a.repoAt(repository)}, need)
}

// Hosts implements surface.Forge.
func (a *App) Hosts(repository string) bool { return a.repoAt(repository) != "" }

// IsPublic implements surface.Forge.
func (a *App) IsPublic(ctx context.Context, repository string) (bool, error) {
	r, err := a.clientAt(ctx, repository, toTalk)
	if err != nil {
		return false, surface.Classify(err)
	}
	found, _, err := r.Repositories.Get(ctx, r.owner, r.name)
	if err != nil {
		return false, surface.Classify(err)
	}
	return found.Private != nil && !*found.Private, nil
}

// HasOutsiders implements surface.Forge. Only an enterprise's members can read its internal repositories.
func (a *App) HasOutsiders(ctx context.Context, repository string) (bool, error) {
	return a.IsPublic(ctx, repository)
}

// itemIn names an item by the URL that was asked for, unless the repository has another name by now.
func (a *App) itemIn(asked, presentName string, number int) forge.Item {
	item := forge.Item{Repository: asked, Number: int64(number)}
	if presentName == "" || strings.EqualFold(presentName, a.repoAt(asked)) {
		return item
	}
	item.Repository = a.URL + "/" + presentName
	if strings.HasSuffix(asked, ".git") {
		item.Repository += ".git"
	}
	return item
}

// onPage asks for one page of a list.
func onPage(page int) gh.ListOptions { return gh.ListOptions{Page: max(page, 1), PerPage: pageSize} }

// pageOf converts one page of a list.
func pageOf[From, To any](items []From, resp *gh.Response, convert func(From) To) forge.Page[To] {
	page := forge.Page[To]{More: resp.NextPage != 0}
	for _, item := range items {
		page.Items = append(page.Items, convert(item))
	}
	return page
}
