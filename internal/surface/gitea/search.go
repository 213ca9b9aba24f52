package gitea

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"parley/internal/domain/forge"
	"parley/internal/surface"
)

// Issue implements surface.Forge.
func (a *App) Issue(ctx context.Context, item forge.Item) (forge.Issue, error) {
	t, err := a.threadOf(ctx, item)
	if err != nil {
		return forge.Issue{}, err
	}
	read := a.readIssue(t.self, t.repo, t.issue.Issue)
	read.Files = a.opening(t).Files
	return read, nil
}

// maxMatches is how many of the newest matches are put in order. Gitea cannot sort them by their last change.
const maxMatches = 500

// word leaves out the marks that an indexer reads as operators.
var word = regexp.MustCompile(`[\pL\pN_]+(?:[./'-][\pL\pN_]+)*`)

// Search implements surface.Forge.
func (a *App) Search(
	ctx context.Context, repository string, q forge.Query, page int,
) (none forge.Page[forge.Issue], _ error) {
	self, err := a.self(ctx)
	if err != nil {
		return none, err
	}
	r, err := a.repoAt(ctx, repository)
	if err != nil {
		return none, surface.RefuseGone(err)
	}
	words := word.FindAllString(q.Text, -1)
	if len(words) == 0 && strings.TrimSpace(q.Text) != "" {
		return none, nil
	}
	query := url.Values{
		"q":      {strings.Join(words, " ")},
		"type":   {"issues"},
		"state":  {cmp.Or(string(q.State), "all")},
		"labels": {strings.Join(q.Labels, ",")},
		"sort":   {"recentupdate"},
	}
	if q.Pulls {
		query.Set("type", "pulls")
	}
	var all []forge.Issue
	err = eachPaged(ctx, a, r.path("/issues?%s&", query.Encode()), func(found sdk.Issue) bool {
		// The server ignores a label that the repository does not have itself.
		if hasAll(labelNames(found.Labels), q.Labels) {
			all = append(all, a.readIssue(self, r, found))
		}
		return len(all) < maxMatches
	})
	slices.SortStableFunc(all, func(x, y forge.Issue) int { return y.UpdatedAt.Compare(x.UpdatedAt) })
	return pageOf(a, all, page), surface.RefuseGone(err)
}

func hasAll(labels, wanted []string) bool {
	for _, name := range wanted {
		if !slices.ContainsFunc(labels, func(label string) bool { return strings.EqualFold(label, name) }) {
			return false
		}
	}
	return true
}
