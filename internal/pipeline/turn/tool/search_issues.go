package tool

import (
	"context"

	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/repolist"
	"parley/internal/pipeline/turn/forgeread"
)

var searchIssues = defineWithFiles(definition{
	Name:        "search_issues",
	Description: "List or search a repository's issues, or with pulls its pull requests.",
	Schema: `{"type":"object","properties":{
		"text":{"type":"string","maxLength":200,"description":"Plain words, no operators."},
		"pulls":{"type":"boolean"},
		"state":{"type":"string","enum":["open","closed"]},
		"labels":{"type":"array","maxItems":10,"items":{"type":"string"}},
		"repository":{"type":"string"},
		"from":{"type":"string"}}}`,
	Usual: policy.Allow,
	// A held turn asks before the words go to the forge.
	StaysInside: true,
	Offered:     mayHaveRepoOnForge,
}, runSearchIssues)

type searchIssuesArguments struct {
	Text       string      `json:"text"`
	Pulls      bool        `json:"pulls"`
	State      forge.State `json:"state"`
	Labels     []string    `json:"labels"`
	Repository string      `json:"repository"`
	From       string      `json:"from"`
}

func runSearchIssues(ctx context.Context, c call, a searchIssuesArguments) (tools.Result, error) {
	repo, err := c.findRepository(ctx, a.Repository)
	if err != nil {
		return tools.Result{}, err
	}
	if a.Text != "" || len(a.Labels) > 0 {
		if err := c.Approvals.ClearHost(ctx, repolist.Host(repo.url)); err != nil {
			return tools.Result{}, err
		}
	}
	masker := c.TurnMasker()
	query := forge.Query{Text: masker.Mask(a.Text), Pulls: a.Pulls, State: a.State}
	for _, label := range a.Labels {
		query.Labels = append(query.Labels, masker.Mask(label))
	}
	reader := c.reader(item{Item: forge.Item{Repository: repo.url}, host: repo.host})
	return c.readPiece(ctx, func(ctx context.Context) (forgeread.Piece, error) {
		return reader.Search(ctx, query, a.From)
	})
}
