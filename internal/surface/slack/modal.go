package slack

import (
	"cmp"
	"strconv"
	"time"

	slackapi "github.com/slack-go/slack"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// These are Slack's limits.
const maxTitle, maxValue = 24, 3000

func modal(f chat.Form) slackapi.ModalViewRequest {
	view := slackapi.ModalViewRequest{
		Type:            slackapi.VTModal,
		Title:           plain(chat.Clip(f.Title, maxTitle)),
		Close:           plain("Close"),
		PrivateMetadata: f.Ref,
	}
	if f.Submit != "" {
		view.Submit = plain(f.Submit)
	}
	blocks := asPlain(f.Intro)
	if f.Link != "" {
		blocks = append(blocks, slackapi.NewActionBlock("", drawButton(0, chat.Button{Label: "Open the page", URL: f.Link})))
	}
	for _, field := range f.Fields {
		block := slackapi.NewInputBlock(field.Name, plain(field.Label), nil, input(field))
		block.Optional = field.Optional
		if field.Hint != "" {
			block.Hint = plain(field.Hint)
		}
		blocks = append(blocks, block)
	}
	view.Blocks.BlockSet = blocks
	return view
}

func input(f chat.Field) slackapi.BlockElement {
	var value string
	if len(f.Value) > 0 {
		value = f.Value[0]
	}
	switch f.Kind {
	case chat.Number, chat.Integer:
		e := slackapi.NewNumberInputBlockElement(nil, f.Name, f.Kind == chat.Number)
		e.InitialValue = value
		return e
	case chat.Date:
		e := slackapi.NewDatePickerBlockElement(f.Name)
		e.InitialDate = value
		return e
	case chat.DateTime:
		e := slackapi.NewDateTimePickerBlockElement(f.Name)
		if at, err := time.Parse(time.RFC3339, value); err == nil {
			e.InitialDateTime = at.Unix()
		}
		return e
	case chat.Toggle:
		e := slackapi.NewCheckboxGroupsBlockElement(f.Name, slackapi.NewOptionBlockObject("true", plain("Yes"), nil))
		if value == "true" {
			e.InitialOptions = e.Options
		}
		return e
	case chat.Choice:
		e := slackapi.NewOptionsSelectBlockElement(slackapi.OptTypeStatic, nil, f.Name, options(f.Choices)...)
		if value != "" {
			e.InitialOption = options(f.Value)[0]
		}
		return e
	case chat.Choices:
		e := slackapi.NewOptionsMultiSelectBlockElement(slackapi.MultiOptTypeStatic, nil, f.Name, options(f.Choices)...)
		e.InitialOptions = options(f.Value)
		return e
	}
	e := slackapi.NewPlainTextInputBlockElement(nil, f.Name)
	e.InitialValue = value
	e.Multiline = f.Kind == chat.Paragraph || f.Kind == chat.Lines
	e.MaxLength = maxValue
	return e
}

func options(choices []string) (all []*slackapi.OptionBlockObject) {
	for _, c := range choices {
		all = append(all, slackapi.NewOptionBlockObject(c, plain(c), nil))
	}
	return all
}

// entered reads a submitted view's values.
func entered(view gjson.Result) chat.Values {
	values := chat.Values{}
	for name, block := range view.Get("state.values").Map() {
		element := block.Get("@values.0")
		values[name] = nil
		for _, chosen := range element.Get("selected_options.#.value").Array() {
			values[name] = append(values[name], chosen.Str)
		}
		text := cmp.Or(element.Get("value").Str, element.Get("selected_option.value").Str, element.Get("selected_date").Str)
		if seconds, err := strconv.ParseInt(element.Get("selected_date_time").Raw, 10, 64); err == nil {
			text = time.Unix(seconds, 0).UTC().Format(time.RFC3339)
		}
		if text != "" {
			values[name] = []string{text}
		}
	}
	return values
}
