package surfacetest

import (
	"fmt"
	"strings"

	"parley/internal/domain/chat"
)

// Describe puts what matters about some messages in a line.
func Describe(all ...chat.Inbound) string {
	var words []string
	addIf := func(set bool, word string) {
		if set {
			words = append(words, word)
		}
	}
	for _, m := range all {
		words = append(words, string(m.Kind))
		addIf(m.Sender.Bot, "bot")
		addIf(m.Direct, "direct")
		addIf(m.Root, "root")
		addIf(len(m.Mentions) > 0, "mention")
		addIf(len(m.Files) > 0, "file")
	}
	return strings.Join(words, " ")
}

// marked has each kind of mark that some surface would act on.
const marked = "@everyone <@1> [a](https://example.com) ![b](https://example.com/b.png) " +
	"{{DATE(2027-01-01T00:00:00Z)}} `\n"

// everyBlock has each kind of Markdown block.
const everyBlock = "# Title\n\n> *a* **b** <b>c</b> https://example.com\n\n1. one\n   - two\n\n---\n\n" +
	"| a | b |\n|-|-|\n| | `x` |\n\n```go\n\n\tx\n```\n"

// Views has each shape that a message can take, with text that is long and full of marks.
func Views(forms chat.Forms) []chat.View {
	long := strings.Repeat(marked, 8)
	ask := chat.View{Label: "[label]", Asks: true, Remark: long}
	table := chat.View{Label: "[label]", Footer: "1 s"}
	for range 10 {
		ask.Facts = append(ask.Facts, []chat.Fact{{Name: marked, Value: long, Warning: "outside"}, {}})
		table.Facts = append(table.Facts, []chat.Fact{{Name: "name", Value: marked}, {Name: "empty"}})
	}
	ask.Buttons = []chat.Button{{Label: "Open", URL: "https://example.com/"}}
	if forms != chat.NoButtons {
		for i := range 6 {
			ask.Buttons = append(ask.Buttons, chat.Button{Ref: fmt.Sprint("ref", i), Label: "Approve", Tone: chat.Danger})
		}
	}
	if forms == chat.OnCard {
		ask.Buttons[1].Form = formOfEveryField()
	}
	live := chat.View{Label: "[label]", Note: marked, Live: true}
	answer := chat.View{Label: "[label]", Body: everyBlock + marked}
	return []chat.View{ask, table, live, answer}
}

func formOfEveryField() *chat.Form {
	form := &chat.Form{Intro: marked, Submit: "Send", Link: "https://example.com/"}
	kinds := []chat.FieldKind{
		"", chat.Paragraph, chat.Lines, chat.Number, chat.Choice, chat.Choices, chat.Date, chat.Secret, chat.Toggle,
	}
	for _, kind := range kinds {
		field := chat.Field{Name: string(kind), Label: marked, Kind: kind, Optional: true, Choices: []string{"a,b", marked}}
		form.Fields = append(form.Fields, field)
	}
	return form
}
