package tool

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/audience"
	"parley/internal/pipeline/turnspec"
)

var post = define(definition{
	Name: "post",
	Description: "Post a line in this thread at once, as Parley posts its own: " +
		"with buttons that open links, or for the speaker alone.",
	Schema: `{"type":"object","required":["text"],"properties":{
		"text":{"type":"string","minLength":1,"maxLength":3000,"description":"Plain text."},
		"private":{"type":"boolean"},
		"buttons":{"type":"array","maxItems":5,"items":{"type":"object","required":["label","url"],"properties":{
			"label":{"type":"string","minLength":1,"maxLength":75},
			"url":{"type":"string","format":"uri","pattern":"^https?://","maxLength":2000}}}}}}`,
	Usual:   policy.Deny,
	Offered: hasThread,
}, runPost)

// hasThread is false for a conversation of the API's.
func hasThread(spec turnspec.Spec, _ *turnspec.Guard) bool { return spec.Surface != nil }

type postArguments struct {
	Text    string       `json:"text"`
	Private bool         `json:"private"`
	Buttons []linkButton `json:"buttons"`
}

type linkButton struct {
	Label string `json:"label"`
	URL   string `json:"url"`
}

func runPost(ctx context.Context, c call, a postArguments) (string, error) {
	line := audience.Line{Text: a.Text, SpeakerOnly: a.Private}
	for _, button := range a.Buttons {
		line.Buttons = append(line.Buttons, chat.Button{Label: button.Label, URL: button.URL})
	}
	if err := c.Spec.Audience.Post(ctx, c.Pass, line); err != nil {
		return "", c.Approvals.Conceal("nothing was posted", err)
	}
	return "It is on its way.", nil
}
