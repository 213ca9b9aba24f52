package tool

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
)

var approvePullRequest = define(definition{
	Name:        "approve_pull_request",
	Description: "Approve a pull request, if an operator agrees.",
	Schema:      `{"type":"object","properties":{` + itemProperty + `,"text":{"type":"string","maxLength":2000}}}`,
	Usual:       policy.Ask,
	Offered:     mayHaveRepoOnForge,
	Examine:     askOperator,
}, runApprovePullRequest)

func runApprovePullRequest(ctx context.Context, c call, d decision) (string, error) {
	it, err := c.findDecided(ctx, d)
	if err != nil {
		return "", err
	}
	review := forge.NewReview{
		Commit: d.Commit, Verdict: forge.Approved, Text: chat.View{Body: c.TurnMasker().Mask(d.Text)},
	}
	posted, err := c.Spec.Audience.Review(ctx, c.Pass, it.host, it.Item, review)
	if err != nil {
		return "", c.notDone("approved", err)
	}
	return "Approved " + posted.Link, nil
}
