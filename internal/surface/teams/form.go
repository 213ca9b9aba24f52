package teams

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// A press is of a message's own button, and a fill is of a form that a press opened.
const verbPress, verbFill = "press", "fill"

// data comes back with a press, and the inputs' values beside it.
type data struct {
	Ref string `json:"ref"`
	// Fields names every input, since Teams leaves out the empty ones. Choices names the inputs that are choice sets.
	Fields  []string `json:"fields,omitempty"`
	Choices []string `json:"choices,omitempty"`
}

// inputID keeps an input apart from the keys of data.
func inputID(i int) string { return fmt.Sprint("input", i) }

func formCard(f chat.Form, verb, ref string, top []node) node {
	card := node{Type: "AdaptiveCard", Version: "1.5", Body: append(top, plain(chat.Visible(f.Intro), node{})...)}
	d := &data{Ref: ref}
	for i, field := range f.Fields {
		input := node{Type: "Input.Text", ID: inputID(i), Label: inert(field.Label), Value: strings.Join(field.Value, "")}
		d.Fields = append(d.Fields, field.Name)
		switch field.Kind {
		case chat.Paragraph, chat.Lines:
			input.Multiline = true
		case chat.Secret:
			input.Style = "password"
		case chat.Date:
			input.Type = "Input.Date"
		case chat.Toggle:
			input.Type, input.Title = "Input.Toggle", "Yes"
		case chat.Choice, chat.Choices:
			d.Choices = append(d.Choices, field.Name)
			input = choiceSet(input, field)
		}
		card.Body = append(card.Body, input)
	}
	if f.Link != "" {
		card.Actions = append(card.Actions, node{Type: "Action.OpenUrl", Title: "Open the page", URL: f.Link})
	}
	card.Actions = append(card.Actions, node{Type: "Action.Execute", Title: f.Submit, Verb: verb, Data: d})
	return card
}

// noChoice empties an optional choice. No escaped value is spelt so.
const noChoice = "%"

// choiceSet escapes the values, since commas part those that are chosen.
func choiceSet(input node, f chat.Field) node {
	var chosen []string
	if f.Optional && f.Kind == chat.Choice {
		input.Choices = []node{{Title: "(none)", Value: noChoice}}
	}
	for _, c := range f.Choices {
		input.Choices = append(input.Choices, node{Title: inert(c), Value: url.QueryEscape(c)})
		if slices.Contains(f.Value, c) {
			chosen = append(chosen, url.QueryEscape(c))
		}
	}
	input.Type = "Input.ChoiceSet"
	input.Several = f.Kind == chat.Choices
	input.Value = strings.Join(chosen, ",")
	return input
}

// entered is nil for a button that has no form.
func entered(sent gjson.Result) chat.Values {
	var d data
	if json.Unmarshal([]byte(sent.Raw), &d) != nil || d.Fields == nil {
		return nil
	}
	values := chat.Values{}
	for i, name := range d.Fields {
		all := []string{sent.Get(inputID(i)).String()}
		if slices.Contains(d.Choices, name) {
			all = strings.Split(all[0], ",")
			for j := range all {
				all[j], _ = url.QueryUnescape(all[j]) // noChoice gives ""
			}
		}
		values[name] = slices.DeleteFunc(all, func(s string) bool { return s == "" })
	}
	return values
}
