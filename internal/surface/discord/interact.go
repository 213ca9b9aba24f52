package discord

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// The kinds of interaction.
const (
	slashCommand = 2
	buttonPress  = 3
	modalSubmit  = 5
)

// The kinds of answer to an interaction.
const (
	withMessage = 4
	withNothing = 6
	withModal   = 9
)

// ephemeral is the flag of a message that only one person sees.
const ephemeral = 1 << 6

// answerIn leaves time within Discord's 3 s.
const answerIn = 2200 * time.Millisecond

type callback[T any] struct {
	Type int `json:"type"`
	Data T   `json:"data,omitzero"`
}

// isForParley leaves the application's other commands to the program that has them.
func (g *gateway) isForParley(d gjson.Result) bool {
	switch d.Get("type").Int() {
	case slashCommand:
		return g.hasCommandName(d.Get("data")) && !g.commandTaken.Load()
	case buttonPress, modalSubmit:
		return true
	}
	return false
}

// interact answers at once, so an interaction's token is never kept. The bot's rate limits do not apply.
func (g *gateway) interact(ctx context.Context, d gjson.Result) {
	quickly, cancel := context.WithTimeout(ctx, answerIn)
	defer cancel()
	_, err := g.env.Do(ctx, surface.Call{
		Name: "answer an interaction", Method: http.MethodPost, Agent: userAgent, Body: g.answer(quickly, d),
		URL: g.APIURL + "/interactions/" + d.Get("id").Str + "/" + d.Get("token").Str + "/callback",
	})
	if err != nil {
		g.env.Log.Warn("a private reply could not be sent", "err", err)
	}
}

func (g *gateway) answer(ctx context.Context, d gjson.Result) []byte {
	who := person(d.Get("[member.user,user].0"))
	ref := d.Get("data.custom_id").Str
	in := chat.Address{Thread: chat.Thread{Surface: Name, Channel: d.Get("channel_id").Str}}
	if isThread(d.Get("channel")) {
		in.Thread.Channel = d.Get("channel.parent_id").Str
	}
	var r chat.Response
	switch d.Get("type").Int() {
	case slashCommand:
		text := "!" + cmp.Or(strings.TrimPrefix(d.Get("data.options.0.value").Str, "!"), "help")
		command := chat.Inbound{Address: in, Kind: chat.Post, Sender: who, SentAt: time.Now(), Text: text}
		return privately(g.sink.Slash(ctx, command))
	case buttonPress:
		clicked := chat.MessageID(d.Get("message.id").Str)
		r = g.sink.Click(ctx, chat.Click{By: who.ID.On(Name), In: in, Ref: ref, Message: clicked})
	case modalSubmit:
		values := chat.Values{}
		for _, input := range d.Get("data.components.#.component").Array() {
			values[input.Get("custom_id").Str] = []string{input.Get("value").Str}
		}
		r = g.sink.Fill(ctx, chat.Submission{By: who.ID.On(Name), In: in, Ref: ref, Values: values})
	}
	for _, problem := range r.Problems {
		r.Say = problem + " Press the button to try again."
	}
	switch {
	case r.Form != nil:
		return surface.JSON(callback[modal]{withModal, modalOf(*r.Form)})
	case r.Say != "":
		return privately(g.sink.Say(r.Say))
	}
	return surface.JSON(callback[struct{}]{Type: withNothing})
}

func privately(v chat.View) []byte {
	m := draw(v, "")
	m.Flags = ephemeral
	return surface.JSON(callback[message]{withMessage, m})
}

type modal struct {
	ID         string      `json:"custom_id"`
	Title      string      `json:"title"`
	Components []component `json:"components"`
}

// The styles of a text input.
const (
	shortInput     = 1
	paragraphInput = 2
)

func modalOf(f chat.Form) modal {
	intro := component{Type: textDisplay, Content: strings.TrimSpace(literal(f.Intro, 2500) + "\n" + f.Link)}
	m := modal{ID: f.Ref, Title: chat.Clip(f.Title, 45), Components: []component{intro}}
	for _, field := range f.Fields {
		input := &component{Type: textInput, ID: field.Name, Style: shortInput}
		if field.Kind == chat.Paragraph {
			input.Style = paragraphInput
		}
		m.Components = append(m.Components, component{Type: labelled, Label: chat.Clip(field.Label, 45), Component: input})
	}
	return m
}
