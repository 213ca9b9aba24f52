package slack

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

const (
	// maxNesting is well above that of a list in a table's cell in a container.
	maxNesting   = 16
	maxOmissions = 20
)

// reading turns the parts of one message into Markdown, and gathers what is not text on the way.
type reading struct {
	files    []chat.File
	omitted  []chat.Omission
	mentions []chat.PersonID
	// links are those of rich text.
	links []richLink

	// shared holds the files that come with the message.
	shared []file
	depth  int
	// silent is set in a part whose mentions address nobody.
	silent bool
	// spelledOut is set in a part that the message's text also has.
	spelledOut bool
}

type richLink struct{ label, address string }

// message is all that people can see of a message.
func (r *reading) message(m *message) string {
	r.shared = m.Files
	parts := []string{r.body(m)}
	for _, f := range m.Files {
		parts = append(parts, r.file(f))
	}
	for _, a := range m.Attachments {
		parts = append(parts, r.attachment(a, m))
	}
	return joinSome(parts, "\n\n")
}

// body is a message's own words, which it may have both as text and as blocks.
func (r *reading) body(m *message) string {
	blocks := gjson.ParseBytes(m.Blocks)
	richBlocks := len(blocks.Get(`#(type=="rich_text")#`).Array())
	// Rich text says exactly what is code or a quote.
	if richBlocks == 0 {
		r.mention(mrkdwnMentions(m.Text)...)
	}
	text := fromMrkdwn(m.Text)
	// A person's text spells out their rich text. Any other is often only a summary for notifications.
	r.spelledOut = m.BotID == "" && text != "" && richBlocks == len(blocks.Array())
	defer func() { r.spelledOut = false }()
	drawn := strings.TrimSpace(r.all(blocks, "\n"))
	if !r.spelledOut && drawn != "" {
		return drawn
	}
	lines := []string{text}
	for _, l := range r.links {
		if !strings.Contains(text, schemeOf.ReplaceAllString(l.address, "")) {
			lines = append(lines, link(l.label, l.address))
		}
	}
	return joinSome(lines, "\n")
}

var schemeOf = regexp.MustCompile(`^\w+:(//)?`)

// silently reads a part whose mentions address nobody.
func (r *reading) silently(read func() string) string {
	was := r.silent
	r.silent = true
	defer func() { r.silent = was }()
	return read()
}

func (r *reading) mention(ids ...string) {
	for _, id := range ids {
		if !r.silent && slackID.MatchString(id) && !slices.Contains(r.mentions, chat.PersonID(id)) {
			r.mentions = append(r.mentions, chat.PersonID(id))
		}
	}
}

func (r *reading) mrkdwn(s string) string {
	r.mention(mrkdwnMentions(s)...)
	return fromMrkdwn(s)
}

func (r *reading) omit(what, why string) {
	if len(r.omitted) < maxOmissions {
		r.omitted = chat.AddOmission(r.omitted, what, why)
	}
}

func joinSome(parts []string, with string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), with)
}

// labelled is "label: value", or whichever of the two there is.
func labelled(label, value string) string { return joinSome([]string{label, value}, ": ") }
