package teams

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// node is an element or an action of an Adaptive Card.
type node struct {
	Type    string `json:"type,omitempty"`
	Version string `json:"version,omitempty"`
	ID      string `json:"id,omitempty"`

	Text     string `json:"text,omitempty"`
	Weight   string `json:"weight,omitempty"`
	Size     string `json:"size,omitempty"`
	Font     string `json:"fontType,omitempty"`
	Color    string `json:"color,omitempty"`
	Italic   bool   `json:"italic,omitempty"`
	Subtle   bool   `json:"isSubtle,omitempty"`
	Spacing  string `json:"spacing,omitempty"`
	Style    string `json:"style,omitempty"`
	Ruled    bool   `json:"separator,omitempty"`
	OnSelect *node  `json:"selectAction,omitempty"`

	Body    []node  `json:"body,omitempty"`
	Inlines []node  `json:"inlines,omitempty"`
	Items   []node  `json:"items,omitempty"`
	Facts   []node  `json:"facts,omitempty"`
	Columns []width `json:"columns,omitempty"`
	Rows    []node  `json:"rows,omitempty"`
	Cells   []node  `json:"cells,omitempty"`
	Actions []node  `json:"actions,omitempty"`
	Choices []node  `json:"choices,omitempty"`

	Title     string  `json:"title,omitempty"`
	Label     string  `json:"label,omitempty"`
	Value     string  `json:"value,omitempty"`
	Multiline bool    `json:"isMultiline,omitempty"`
	Several   bool    `json:"isMultiSelect,omitempty"`
	URL       string  `json:"url,omitempty"`
	Verb      string  `json:"verb,omitempty"`
	Data      *data   `json:"data,omitempty"`
	Inputs    string  `json:"associatedInputs,omitempty"`
	Card      *node   `json:"card,omitempty"`
	Teams     *layout `json:"msteams,omitempty"`
}

type width struct {
	Width int `json:"width"`
}

type layout struct {
	Width    string `json:"width"`
	Entities []ping `json:"entities,omitempty"`
}

// ping makes a mention of its Text, where a TextBlock has that.
type ping struct {
	Type      string `json:"type"`
	Text      string `json:"text"`
	Mentioned struct {
		ID   chat.PersonID `json:"id"`
		Name string        `json:"name"`
	} `json:"mentioned"`
}

// notInName matches what a TextBlock could read as a mark.
var notInName = regexp.MustCompile(`[^\pL\pM\pN ,'-]+`)

func pingOf(p chat.Person) ping {
	name := strings.Join(strings.Fields(notInName.ReplaceAllString(chat.Clip(p.Name, 100), " ")), " ")
	mention := ping{Type: "mention"}
	mention.Mentioned.ID = p.ID
	mention.Mentioned.Name = cmp.Or(name, "you")
	mention.Text = "<at>" + mention.Mentioned.Name + "</at>"
	return mention
}

type activity struct {
	Type        string          `json:"type"`
	Summary     string          `json:"summary,omitempty"`
	Attachments []attachment    `json:"attachments,omitempty"`
	Entities    json.RawMessage `json:"entities,omitempty"`
}

type attachment struct {
	Type    string `json:"contentType"`
	Content node   `json:"content"`
}

// cardType is the content type of an Adaptive Card.
const cardType = "application/vnd.microsoft.card.adaptive"

// aiMark is Teams' own label for generated content.
const aiMark = `[{"type":"https://schema.org/Message","@type":"Message","@context":"https://schema.org",` +
	`"@id":"","additionalType":["AIGeneratedContent"]}]`

// maxBody leaves room, within 80 KB of UTF-16, for the rest of a card.
const maxBody = 28_000

// Fits implements surface.Surface.
func (*App) Fits(body string) bool {
	return len(body) <= maxBody && len(surface.JSON(prose(body))) <= maxBody
}

var subtle = node{Subtle: true, Size: "small"}

// plain is literal text, which a TextBlock is not. Each line is a block, since a run has no line breaks.
func plain(text string, style node) (blocks []node) {
	for line := range strings.Lines(text) {
		style.Type = "TextRun"
		style.Text = cmp.Or(strings.TrimRight(line, "\r\n"), " ")
		block := node{Type: "RichTextBlock", Inlines: []node{style}}
		if len(blocks) > 0 {
			block.Spacing = "none"
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// dateFunction matches the start of what Teams replaces with a date or a time. No escape stops that.
var dateFunction = regexp.MustCompile(`(?i)\{(\{\s*(?:DATE|TIME))`)

// inert is for a fact or a label, in which Teams draws Markdown and fills in dates.
func inert(text string) string {
	return dateFunction.ReplaceAllString(surface.Escape(cmp.Or(text, " ")), "{\u2060$1")
}

// maxLines bounds what plain text can add to a card.
const maxLines = 60

func message(v chat.View, tag string) activity {
	if lines := strings.SplitN(v.Remark, "\n", maxLines); len(lines) == maxLines {
		v.Remark = strings.Join(lines[:maxLines-1], "\n") + "\n" + chat.Visible(lines[maxLines-1])
	}
	header := plain(strings.TrimSpace(v.Label+" "+v.Note), subtle)
	header = append(header, plain(strings.Join(v.Progress.Lines(), "\n"), subtle)...)
	facts := factSets(v)
	remark := plain(v.Remark, node{})
	details := slices.Concat(facts, remark)
	if v.Asks {
		details = slices.Concat(remark, facts)
	}
	card := node{Type: "AdaptiveCard", Version: "1.5", Teams: &layout{Width: "Full"}}
	summary := v.Label
	if v.Pings.ID != "" {
		mention := pingOf(v.Pings)
		card.Teams.Entities = []ping{mention}
		header = append(header, node{Type: "TextBlock", Text: mention.Text})
		// The notification shows the summary.
		summary += " " + v.Remark
	}
	card.Body = slices.Concat(header, prose(v.Body), details, plain(v.Footer, subtle))
	if len(card.Body) > 0 {
		card.Body[0].ID = tag
	}
	for _, b := range v.Buttons {
		action := actionOf(b)
		// A form that would make the message too large is left to the console.
		if action.Card != nil && len(surface.JSON(action)) > maxBody/2 {
			const tooLarge = "Its form is too large for Teams. Use the console, or `parley approvals`."
			card.Body = append(card.Body, plain(tooLarge, subtle)...)
			continue
		}
		card.Actions = append(card.Actions, action)
	}
	return activity{
		Type: "message", Summary: summary, Entities: []byte(aiMark),
		Attachments: []attachment{{Type: cardType, Content: card}},
	}
}

func actionOf(b chat.Button) node {
	switch {
	case b.URL != "":
		return node{Type: "Action.OpenUrl", Title: b.Label, URL: b.URL}
	case b.Form != nil:
		return node{Type: "Action.ShowCard", Title: b.Label, Card: new(formCard(*b.Form, verbPress, b.Ref, nil))}
	}
	return node{Type: "Action.Execute", Title: b.Label, Verb: verbPress, Data: &data{Ref: b.Ref}, Inputs: "none"}
}

// factSets has a set for each row, but a single set for all the rows of an ask.
func factSets(v chat.View) (sets []node) {
	if v.Asks && len(v.Facts) > 0 {
		v.Facts = [][]chat.Fact{slices.Concat(v.Facts...)}
	}
	for i, row := range v.Facts {
		set := node{Type: "FactSet", Ruled: i > 0}
		for _, f := range row {
			value := strings.TrimSuffix(f.Value+"  ⚠ "+f.Warning, "  ⚠ ")
			set.Facts = append(set.Facts, node{Title: inert(f.Name), Value: inert(value)})
		}
		sets = append(sets, set)
	}
	return sets
}
