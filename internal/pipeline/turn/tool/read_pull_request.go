package tool

import (
	"context"

	"parley/internal/domain/policy"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/turn/forgeread"
)

var readPullRequest = defineWithFiles(definition{
	Name:        "read_pull_request",
	Description: "Read a pull request: an overview with its checks, reviews and diff, or one part whole.",
	Schema: `{"type":"object","properties":{` + itemProperty + `,
		"part":{"type":"string","enum":["diff","files","reviews","comments","checks","log","attachment"]},
		"name":{"type":"string","description":"A path, a check or an attachment."},
		"from":{"type":"string"}}}`,
	Usual: policy.Allow,
	// The forge learns only a number. findRepository clears any other name.
	StaysInside: true,
	Offered:     mayHaveRepoOnForge,
}, runReadPullRequest)

type readPullRequestArguments struct {
	Item itemName `json:"item"`
	Part string   `json:"part"`
	Name string   `json:"name"`
	From string   `json:"from"`
}

func runReadPullRequest(ctx context.Context, c call, a readPullRequestArguments) (tools.Result, error) {
	it, err := c.findItem(ctx, a.Item)
	if err != nil {
		return tools.Result{}, err
	}
	pull, err := c.pullAt(ctx, it)
	if err != nil {
		return tools.Result{}, err
	}
	if a.Part == "attachment" {
		return c.readAttachment(ctx, it, pull.Issue, a.Name)
	}
	r := c.reader(it)
	return c.readPiece(ctx, func(ctx context.Context) (forgeread.Piece, error) {
		switch a.Part {
		case "diff":
			return r.Diff(ctx, a.Name, a.From)
		case "files":
			return r.Files(ctx, a.Name, a.From)
		case "reviews":
			return r.Reviews(ctx, a.From)
		case "comments":
			return r.Comments(ctx, pull.Issue, a.From)
		case "checks":
			return r.Checks(ctx, pull.Commit, a.From)
		case "log":
			return r.Log(ctx, pull.Commit, a.Name, a.From)
		}
		return r.Overview(ctx, pull)
	})
}
