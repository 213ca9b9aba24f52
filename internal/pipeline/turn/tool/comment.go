package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"parley/internal/domain/forge"
	"parley/internal/domain/policy"
	"parley/internal/surface"
)

var comment = define(definition{
	Name:        "comment",
	Description: "Comment on an issue or a pull request, or answer a review comment where it was made.",
	Schema: `{"type":"object","properties":{` + itemProperty + `,
		"text":{"type":"string","maxLength":40000},
		"reply_to":{"type":"string","description":"A comment's id."},
		"resolve":{"type":"boolean","description":"Resolve that comment's thread."}}}`,
	Usual:   policy.Allow,
	Offered: mayHaveRepoOnForge,
	Examine: askInPublic,
}, runComment)

type commentArguments struct {
	Item    itemName `json:"item"`
	Text    string   `json:"text"`
	ReplyTo string   `json:"reply_to"`
	Resolve bool     `json:"resolve"`
}

func runComment(ctx context.Context, c call, a commentArguments) (string, error) {
	text := strings.TrimSpace(c.TurnMasker().Mask(a.Text))
	if text == "" && !a.Resolve {
		return "", errors.New("give text, or resolve")
	}
	it, err := c.findItem(ctx, a.Item)
	if err != nil {
		return "", err
	}
	answered, err := c.findAnswered(ctx, it, a.ReplyTo)
	if err != nil {
		return "", err
	}
	if a.Resolve && answered.Thread == "" {
		return "", errors.New("nothing was done, since resolve needs reply_to to be a comment on lines")
	}
	var said string
	if text != "" {
		id, err := c.Spec.Audience.Comment(ctx, c.Pass, it.host, answered.Address, text)
		if err != nil {
			return "", c.notDone("posted", err)
		}
		said = fmt.Sprintf("Posted the comment %s. ", id)
	}
	if !a.Resolve {
		return strings.TrimSpace(said), nil
	}
	err = c.Spec.Audience.Resolve(ctx, c.Pass, it.host, it.Item, answered.Thread)
	switch {
	case err == nil:
		return said + "The thread is resolved.", nil
	case text == "":
		return "", c.notDone("resolved", err)
	}
	// A failed call would have the agent post its text again.
	return fmt.Sprintf("%sAs for its thread, %s.", said, c.notDone("resolved", err)), nil
}

// findAnswered finds the comment with an id. Without an id, the result has only the address of the item's timeline.
func (e Env) findAnswered(ctx context.Context, it item, id string) (found forge.Comment, _ error) {
	issue, err := e.issueAt(ctx, it)
	if err != nil || id == "" {
		return forge.Comment{Address: issue.Address}, err
	}
	err = surface.TryBriefly(ctx, func() (err error) {
		found, err = e.reader(it).Comment(ctx, issue, id)
		return err
	})
	if err != nil {
		return found, e.notRead(err)
	}
	return found, nil
}
