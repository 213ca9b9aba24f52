package github

import (
	"context"
	"slices"
	"strings"
	"unicode"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/forge"
	"parley/internal/surface"
	"parley/internal/surface/body"
)

// Issue implements surface.ForgeReader.
func (a *App) Issue(ctx context.Context, issue forge.Item) (forge.Issue, error) {
	r, err := a.clientAt(ctx, issue.Repository, toTalk)
	if err != nil {
		return forge.Issue{}, surface.RefuseGone(err)
	}
	found, _, err := r.Issues.Get(ctx, r.owner, r.name, int(issue.Number))
	if err != nil {
		return forge.Issue{}, surface.RefuseGone(err)
	}
	read := a.issueOf(issue.Repository, found)
	read.Address = addressOf(r.id, via{Repo: homeOf(found), Number: issue.Number, Pull: read.IsPull})
	read.Files = a.filesOf(read.Address, issuePost(found))
	return read, nil
}

func (a *App) issueOf(asked string, issue *gh.Issue) forge.Issue {
	merged := !issue.GetPullRequestLinks().GetMergedAt().IsZero()
	return forge.Issue{
		Item:      a.itemIn(asked, homeOf(issue), issue.GetNumber()),
		Link:      issue.GetHTMLURL(),
		Title:     issue.GetTitle(),
		Body:      body.Shown(issue.GetBody()),
		Author:    person(issue.User),
		State:     stateOf(issue.GetState(), merged),
		IsPull:    issue.IsPullRequest(),
		Labels:    labelNames(issue.Labels),
		UpdatedAt: issue.GetUpdatedAt().Time,
	}
}

// homeOf gives the "owner/name" of an issue's repository.
func homeOf(issue *gh.Issue) string {
	_, name, _ := strings.Cut(issue.GetRepositoryURL(), "/repos/")
	return name
}

func stateOf(state string, merged bool) forge.State {
	switch {
	case merged:
		return forge.Merged
	case state == "closed":
		return forge.Closed
	}
	return forge.Open
}

func labelNames(labels []*gh.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.GetName())
	}
	return names
}

// Search implements surface.ForgeReader.
func (a *App) Search(ctx context.Context, repository string, q forge.Query, page int) (forge.Page[forge.Issue], error) {
	var none forge.Page[forge.Issue]
	terms, err := searchTerms(q)
	if err != nil {
		return none, err
	}
	r, err := a.clientAt(ctx, repository, toTalk)
	if err != nil {
		return none, surface.RefuseGone(err)
	}
	// A search does not know a repository's former names.
	home, _, err := r.Repositories.Get(ctx, r.owner, r.name)
	if err != nil {
		return none, surface.RefuseGone(err)
	}
	order := &gh.SearchOptions{Sort: "updated", Order: "desc", ListOptions: onPage(page)}
	result, resp, err := r.Search.Issues(ctx, "repo:"+home.GetFullName()+" "+terms, order)
	if err != nil {
		return none, surface.RefuseGone(err)
	}
	// Any token finds what is in public repositories, so nothing rests on how GitHub reads the query.
	found := slices.DeleteFunc(result.Issues, func(issue *gh.Issue) bool {
		return !strings.EqualFold(homeOf(issue), home.GetFullName())
	})
	return pageOf(found, resp, func(issue *gh.Issue) forge.Issue { return a.issueOf(repository, issue) }), nil
}

// searchTerms writes a query in GitHub's syntax. Each word is in quotes, where it is no operator or qualifier.
func searchTerms(q forge.Query) (string, error) {
	terms := []string{"is:issue"}
	if q.Pulls {
		terms = []string{"is:pr"}
	}
	switch q.State {
	case forge.Open:
		terms = append(terms, "state:open")
	case forge.Closed, forge.Merged:
		terms = append(terms, "state:closed")
	}
	for _, label := range q.Labels {
		if label == "" || strings.ContainsFunc(label, endsQuote) {
			return "", surface.Refusal("GitHub cannot search for a label that is empty, or has a quote or a backslash")
		}
		terms = append(terms, `label:"`+label+`"`)
	}
	for _, word := range strings.FieldsFunc(q.Text, func(r rune) bool { return unicode.IsSpace(r) || endsQuote(r) }) {
		terms = append(terms, `"`+word+`"`)
	}
	return strings.Join(terms, " "), nil
}

// endsQuote reports whether a character could change where a quoted term ends.
func endsQuote(r rune) bool {
	return strings.ContainsRune(`"\“”„‟＂`, r) || unicode.IsControl(r)
}
