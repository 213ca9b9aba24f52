package tool

import (
	"context"
	"errors"
	"fmt"

	"parley/internal/domain/policy"
	"parley/internal/surface"
)

var send = define(definition{
	Name:        "send",
	Description: "Post a message somewhere other than this thread. Give one of channel, user and thread.",
	Schema: `{"type":"object","required":["text"],"properties":{
		"channel":{"type":"string","x-parley-mark":"recipient","description":"A channel's name or id."},
		"user":{"type":"string","x-parley-mark":"recipient","description":"A person's id or account, for a DM."},
		"thread":{"type":"string","x-parley-mark":"recipient","description":"The link of a message in the thread."},
		"text":{"type":"string","minLength":1,"maxLength":40000,"description":"Markdown."}}}`,
	Usual: policy.Ask,
}, runSend)

type sendArguments struct {
	Channel string `json:"channel"`
	User    string `json:"user"`
	Thread  string `json:"thread"`
	Text    string `json:"text"`
}

func runSend(ctx context.Context, c call, a sendArguments) (string, error) {
	target := surface.Target{Person: a.User, Channel: a.Channel, Thread: a.Thread}
	if !target.Single() {
		return "", errors.New("give exactly one of channel, user and thread")
	}
	to, err := c.Spec.Audience.Locate(ctx, target)
	if err != nil && surface.Classify(err).Final() {
		return "", fmt.Errorf("nothing was sent: %w", err)
	}
	if err != nil {
		return "", c.Approvals.Conceal("nothing was sent, since the surface is out of reach", err)
	}
	if err := c.Spec.Audience.Send(ctx, c.Pass, to, a.Text); err != nil {
		return "", c.Approvals.Conceal("nothing was sent", err)
	}
	return "It is on its way.", nil
}
