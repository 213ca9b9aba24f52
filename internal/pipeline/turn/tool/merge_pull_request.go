package tool

import (
	"cmp"
	"context"

	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
)

var mergePullRequest = define(definition{
	Name:        "merge_pull_request",
	Description: "Merge a pull request, if an operator agrees.",
	Schema: `{"type":"object","properties":{` + itemProperty + `,
		"method":{"type":"string","enum":["merge","squash","rebase"]}}}`,
	Usual:   policy.Ask,
	Offered: mayHaveRepoOnForge,
	Examine: askOperator,
}, runMergePullRequest)

func runMergePullRequest(ctx context.Context, c call, d decision) (string, error) {
	it, err := c.findDecided(ctx, d)
	if err != nil {
		return "", err
	}
	merge := forge.Merge{Commit: d.Commit, Method: cmp.Or(d.Method, "merge")}
	if err := c.Spec.Audience.Merge(ctx, c.Pass, it.host, it.Item, merge); err != nil {
		return "", c.notDone("merged", err)
	}
	return "Merged " + d.Link, nil
}
