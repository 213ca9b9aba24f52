package tool

import (
	"context"
	"errors"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
)

var updatePullRequest = define(definition{
	Name:        "update_pull_request",
	Description: "Change a pull request. text replaces its description.",
	Schema: `{"type":"object","properties":{` + itemProperty + `,
		"title":{"type":"string","minLength":1,"maxLength":200},
		"text":{"type":"string","maxLength":40000},
		"base":{"type":"string","minLength":1},
		"draft":{"type":"boolean"},
		"closed":{"type":"boolean"}}}`,
	Usual:   policy.Allow,
	Offered: mayHaveRepoOnForge,
	Examine: askUnlessOwn,
}, runUpdatePullRequest)

type updatePullRequestArguments struct {
	Item   itemName `json:"item"`
	Title  *string  `json:"title"`
	Text   *string  `json:"text"`
	Base   *string  `json:"base"`
	Draft  *bool    `json:"draft"`
	Closed *bool    `json:"closed"`
}

func runUpdatePullRequest(ctx context.Context, c call, a updatePullRequestArguments) (string, error) {
	if a == (updatePullRequestArguments{Item: a.Item}) {
		return "", errors.New("give at least one of title, text, base, draft and closed")
	}
	it, err := c.findItem(ctx, a.Item)
	if err != nil {
		return "", err
	}
	pull, err := c.pullAt(ctx, it)
	if err != nil {
		return "", err
	}
	update := forge.Update{Base: a.Base, Draft: a.Draft, Closed: a.Closed}
	if a.Title != nil {
		update.Title = new(c.TurnMasker().Mask(*a.Title))
	}
	if a.Text != nil && c.opened(pull) {
		update.Text = new(c.description(ctx, repository{url: it.Repository, host: it.host}, *a.Text))
	} else if a.Text != nil {
		update.Text = &chat.View{Body: c.TurnMasker().Mask(*a.Text)}
	}
	if err := c.Spec.Audience.UpdatePullRequest(ctx, c.Pass, it.host, it.Item, update); err != nil {
		return "", c.notDone("updated", err)
	}
	return "Updated " + pull.Link, nil
}
