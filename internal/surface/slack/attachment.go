package slack

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// attachment is what hangs under a message: an app's card, a pasted table, a forwarded message or a link's preview.
type attachment struct {
	Pretext    string `json:"pretext"`
	Service    string `json:"service_name"`
	Author     string `json:"author_name"`
	Subname    string `json:"author_subname"`
	AuthorLink string `json:"author_link"`
	Title      string `json:"title"`
	TitleLink  string `json:"title_link"`
	Text       string `json:"text"`
	Fields     []struct {
		Title string `json:"title"`
		Value string `json:"value"`
	} `json:"fields"`
	Blocks  json.RawMessage `json:"blocks"`
	Image   string          `json:"image_url"`
	Thumb   string          `json:"thumb_url"`
	Video   string          `json:"video_url"`
	Player  json.RawMessage `json:"video_html"`
	Actions []legacyAction  `json:"actions"`
	Files   []file          `json:"files"`
	Footer  string          `json:"footer"`
	// TS is a number or a string.
	TS json.RawMessage `json:"ts"`
	// Fallback is shown only where nothing else can be.
	Fallback string `json:"fallback"`

	// One of these addresses is set on a link's preview.
	From     string `json:"from_url"`
	Original string `json:"original_url"`
	AppLink  string `json:"app_unfurl_url"`

	// The next fields are those of a message that is forwarded, or linked to.
	IsShare     bool            `json:"is_share"`
	IsMessage   bool            `json:"is_msg_unfurl"`
	FromPrivate bool            `json:"private_channel_prompt"`
	Channel     string          `json:"channel_id"`
	Shared      json.RawMessage `json:"message_blocks"`
	Attachments []attachment    `json:"attachments"`

	// Record is an item of a list.
	Record json.RawMessage `json:"list_record"`

	// cleared is set once a look-up has shown that the thread may see the linked message.
	cleared bool
}

type legacyAction struct {
	Type     string         `json:"type"`
	Text     string         `json:"text"`
	URL      string         `json:"url"`
	Options  []legacyAction `json:"options"`
	Groups   []legacyAction `json:"option_groups"`
	Selected []legacyAction `json:"selected_options"`
}

// heldPreview stands in for a preview until AddPreviews has cleared it.
var heldPreview = chat.Omission{
	What: "the preview of a message in another channel",
	Why:  "Parley does not know that everyone here can read that channel",
}

// isHeld reports whether an attachment needs a look-up. Slack may show an app a preview that it hides from the people
// around it, whereas a forwarded message was shared with all of them.
func (a attachment) isHeld(in *message) bool {
	forwarded := a.IsShare && !a.FromPrivate
	return (a.IsMessage || a.IsShare) && !forwarded && a.Channel != in.Channel && !a.cleared
}

// command matches the start of a command, of whose arguments a preview must not become a part.
var command = regexp.MustCompile("^(?:<@[^>]*>[:,]?|@[\\w-]+[:,]?|[\\s\\pZ`*_~])*[!！]\\w")

func (r *reading) attachment(a attachment, in *message) string {
	address := cmp.Or(a.From, a.Original, a.AppLink)
	var heading string
	switch {
	case !a.IsShare && (a.IsMessage || address != "") && command.MatchString(in.Text):
		return ""
	case a.isHeld(in):
		r.omit(heldPreview.What, heldPreview.Why)
		return ""
	case a.IsShare:
		heading = "Forwarded from " + cmp.Or(a.Author, a.Subname, "someone")
	case a.IsMessage:
		heading = "Linked message from " + cmp.Or(a.Author, a.Subname, "someone")
	case address != "":
		return markdown.Quote("Preview of " + address + ":\n" + r.silently(func() string { return r.card(a) }))
	case in.BotID == "":
		// A person has pasted it.
		return r.silently(func() string { return r.card(a) })
	default:
		return r.card(a)
	}
	if address != "" {
		heading += " (" + address + ")"
	}
	return markdown.Quote(heading + ":\n" + r.silently(func() string { return r.quoted(a, in) }))
}

// quoted reads a message that another one forwards or links to.
func (r *reading) quoted(a attachment, in *message) string {
	inner := &message{
		Channel: in.Channel, Text: a.Text, Files: a.Files, Attachments: a.Attachments,
		Blocks: json.RawMessage(gjson.GetBytes(a.Shared, "0.message.blocks").Raw),
	}
	if r.depth == maxNesting {
		r.omit("a part of the message", "it is nested too deeply")
		return ""
	}
	r.depth++
	defer func() { r.depth-- }()
	r.links = nil
	own := r.message(inner)
	// An app's message brings its card in the attachment's own fields.
	rest := attachment{
		Pretext: a.Pretext, Title: a.Title, TitleLink: a.TitleLink, Fields: a.Fields, Blocks: a.Blocks, Image: a.Image,
		Actions: a.Actions,
	}
	return joinSome([]string{own, r.cardFields(rest)}, "\n")
}

func (r *reading) card(a attachment) string {
	files := len(r.files)
	text := r.cardFields(a)
	if text != "" || len(r.files) > files {
		return text
	}
	if a.Fallback == "" {
		r.omit("an attachment", "Slack does not give its content to apps")
	}
	return fromMrkdwn(a.Fallback)
}

func (r *reading) cardFields(a attachment) string {
	author := link(joinSome([]string{a.Author, a.Subname}, " "), a.AuthorLink)
	lines := []string{r.mrkdwn(a.Pretext), a.Service, author, link(fromMrkdwn(a.Title), a.TitleLink), r.mrkdwn(a.Text)}
	for _, f := range a.Fields {
		lines = append(lines, labelled(fromMrkdwn(f.Title), r.mrkdwn(f.Value)))
	}
	lines = append(lines, strings.TrimSpace(r.all(gjson.ParseBytes(a.Blocks), "\n")), record(gjson.ParseBytes(a.Record)))
	if a.Image != "" {
		lines = append(lines, r.outsideImage("", a.Image))
	}
	if a.Thumb != "" {
		lines = append(lines, labelled("Thumbnail", a.Thumb))
	}
	if a.Video != "" || a.Player != nil {
		r.omit("a video", "it is kept outside Slack, so only its address is given")
		lines = append(lines, a.Video)
	}
	for _, f := range a.Files {
		lines = append(lines, r.file(f))
	}
	for _, action := range a.Actions {
		lines = append(lines, action.String())
	}
	footer := []string{fromMrkdwn(a.Footer), timeText(int64(gjson.ParseBytes(a.TS).Float()))}
	return joinSome(append(lines, joinSome(footer, ", ")), "\n")
}

func (a legacyAction) String() string {
	if a.Type != "select" {
		return button(a.Text, a.URL)
	}
	var offered, chosen []string
	for _, group := range append([]legacyAction{a}, a.Groups...) {
		for _, o := range group.Options {
			offered = append(offered, o.Text)
		}
	}
	for _, o := range a.Selected {
		chosen = append(chosen, o.Text)
	}
	return menu(labelled(a.Text, joinSome(offered, ", ")), joinSome(chosen, ", "))
}

// record gives an item of a list, a column to a line.
func record(item gjson.Result) string {
	// A column is known by its id or by its key, and a choice in it by its value.
	names := map[string]string{}
	for _, column := range item.Get("schema").Array() {
		names[column.Get("id").Str] = column.Get("name").Str
		names[column.Get("key").Str] = column.Get("name").Str
		for _, choice := range column.Get("options.choices").Array() {
			names[choice.Get("value").Str] = choice.Get("label").Str
		}
	}
	var lines []string
	for _, f := range item.Get("record.fields").Array() {
		value := cmp.Or(f.Get("text").Str, f.Get("value").String())
		if f.Get("select").Exists() {
			value = cmp.Or(names[value], value)
		}
		lines = append(lines, labelled(names[cmp.Or(f.Get("column_id").Str, f.Get("key").Str)], value))
	}
	return joinSome(lines, "\n")
}
