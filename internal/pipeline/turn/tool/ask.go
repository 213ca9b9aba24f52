package tool

import (
	"context"
	"encoding/json"

	"parley/internal/domain/policy"
	"parley/internal/pipeline/turn/approval"
	"parley/internal/runtime"
)

var askPeople = define(definition{
	Name: approval.QuestionTool,
	Description: "Ask the people in the thread a question, and wait for the answer. " +
		"Give choices or fields, or neither for an answer in words.",
	Schema: `{"type":"object","required":["question"],"properties":{
		"question":{"type":"string","minLength":1,"maxLength":2000,"description":"Plain text."},
		"choices":{"type":"array","maxItems":10,"items":{"type":"string","minLength":1,"maxLength":75},
			"description":"Each becomes a button."},
		"fields":{"type":"object","description":"The JSON Schema of an object, for an answer on a form. ` +
		`Its properties can be text, numbers, booleans, dates and enums."}}}`,
	Usual: policy.Allow,
	// A held turn's question goes to its speaker alone.
	StaysInside: true,
	AsksPeople:  true,
}, runAsk)

type askArguments struct {
	Question string          `json:"question"`
	Choices  []string        `json:"choices"`
	Fields   json.RawMessage `json:"fields"`
}

func runAsk(ctx context.Context, c call, a askArguments) (string, error) {
	outcome, err := c.Approvals.Question(ctx, runtime.Question{Text: a.Question, Choices: a.Choices}, string(a.Fields))
	return outcome.Say(), err
}
