package tool

import (
	"context"

	"parley/internal/domain/policy"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/turn/forgeread"
)

var readIssue = defineWithFiles(definition{
	Name:        "read_issue",
	Description: "Read an issue with its comments, or one of its attachments.",
	Schema: `{"type":"object","properties":{` + itemProperty + `,
		"attachment":{"type":"string"},
		"from":{"type":"string"}}}`,
	Usual: policy.Allow,
	// The forge learns only a number. findRepository clears any other name.
	StaysInside: true,
	Offered:     mayHaveRepoOnForge,
}, runReadIssue)

type readIssueArguments struct {
	Item       itemName `json:"item"`
	Attachment string   `json:"attachment"`
	From       string   `json:"from"`
}

func runReadIssue(ctx context.Context, c call, a readIssueArguments) (tools.Result, error) {
	it, err := c.findItem(ctx, a.Item)
	if err != nil {
		return tools.Result{}, err
	}
	issue, err := c.issueAt(ctx, it)
	if err != nil {
		return tools.Result{}, err
	}
	if a.Attachment != "" {
		return c.readAttachment(ctx, it, issue, a.Attachment)
	}
	return c.readPiece(ctx, func(ctx context.Context) (forgeread.Piece, error) {
		return c.reader(it).Comments(ctx, issue, a.From)
	})
}
