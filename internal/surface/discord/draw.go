package discord

import (
	"cmp"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

const (
	// maxBody leaves room in a message's 2,000 characters for the label, the note and the tag.
	maxBody = 1600
	// maxTop bounds the label and the note together.
	maxTop = 350
	// These bound an embed, and maxEmbeds the text of all of a message's embeds.
	maxDescription = 3500
	maxField       = 1024
	maxFields      = 25
	maxEmbeds      = 6000
)

type message struct {
	Content    string      `json:"content"`
	Embeds     []embed     `json:"embeds"`
	Components []component `json:"components"`
	// Mentions is sent every time, since an edit without it allows them again.
	Mentions  mentions  `json:"allowed_mentions"`
	RepliesTo reference `json:"message_reference,omitzero"`
	Flags     int       `json:"flags,omitempty"`
	Nonce     string    `json:"nonce,omitempty"`
	Once      bool      `json:"enforce_nonce,omitempty"`
}

// mentions says whom a message may notify. Parse is always empty.
type mentions struct {
	Parse [0]string       `json:"parse"`
	Users []chat.PersonID `json:"users,omitempty"`
}

type reference struct {
	Message   string `json:"message_id"`
	MustExist bool   `json:"fail_if_not_exists"`
}

type embed struct {
	Description string  `json:"description,omitempty"`
	Fields      []field `json:"fields,omitempty"`
	Footer      struct {
		Text string `json:"text"`
	} `json:"footer,omitzero"`
}

type field struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Inline bool   `json:"inline,omitempty"`
}

type component struct {
	Type       int         `json:"type"`
	Style      int         `json:"style,omitempty"`
	ID         string      `json:"custom_id,omitempty"`
	Label      string      `json:"label,omitempty"`
	URL        string      `json:"url,omitempty"`
	Content    string      `json:"content,omitempty"`
	Components []component `json:"components,omitempty"`
	Component  *component  `json:"component,omitempty"`
}

// The kinds of component.
const (
	row               = 1
	button            = 2
	stringSelect      = 3
	textInput         = 4
	userSelect        = 5
	roleSelect        = 6
	mentionableSelect = 7
	channelSelect     = 8
	section           = 9
	textDisplay       = 10
	thumbnail         = 11
	gallery           = 12
	fileDisplay       = 13
	separator         = 14
	container         = 17
	labelled          = 18
)

// paired matches brackets that are part of an address, unlike those of a link around it.
const paired = `\([^\s<>()]*\)|\[[^\s<>\[\]]*\]`

var (
	// address also matches escapes and code as Discord reads them, so that what is in those is passed over.
	address = regexp.MustCompile("(?is)\\\\[^\\w\\s]|```.+?```|``.+?``|`[^`]+`|" +
		`<?https?://(?:[^\s<>()\[\]\x60]|` + paired + `)*(?:[^\s<>()\[\]\x60.,;:!?*_"']|` + paired + `)>?`)
	// invisible has the digits of a tag.
	invisible = []rune("\u2061\u2062\u2063\u2064")
	untag     = strings.NewReplacer("\u2061", "", "\u2062", "", "\u2063", "", "\u2064", "")
)

// tag spells a key in characters that do not show, since a message has no other place for it.
func tag(key string) string {
	var digits []rune
	for _, b := range sha256.Sum256([]byte(key)) {
		digits = append(digits, invisible[b%4])
	}
	return string(digits)
}

// quiet puts each address in brackets, which keeps it from unfurling.
// Discord's flag for that would also hide Parley's own embeds.
func quiet(text string) string {
	return address.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '\\' || found[0] == '`' {
			return found
		}
		return "<" + strings.Trim(found, "<>") + ">"
	})
}

func body(text string) string { return quiet(markdown.TablesAsCode(text)) }

// Fits implements surface.Surface.
func (*App) Fits(text string) bool { return len(text) <= maxBody && len(body(text)) <= maxBody }

// literal is plain text of at most limit bytes, with any cut marked.
func literal(text string, limit int) string { return clipped(surface.Escape(text), limit) }

func clipped(text string, limit int) string {
	if len(text) > limit {
		return chat.Clip(text, max(limit-6, 4)) + " [cut]"
	}
	return text
}

// unlinked is literal for a message's own text. An address whose colon is escaped is no link, and so does not unfurl.
func unlinked(text string, limit int) string {
	return clipped(strings.ReplaceAll(surface.Escape(text), "://", `\://`), limit)
}

// drawPing puts the remark in the message's own text, since a mention in an embed notifies nobody.
func drawPing(v chat.View, tag string) message {
	return message{
		Content:    v.Label + " " + v.Pings.ID.Mention() + " " + unlinked(v.Remark, maxBody) + tag,
		Embeds:     []embed{},
		Components: []component{},
		Mentions:   mentions{Users: []chat.PersonID{v.Pings.ID}},
	}
}

func draw(v chat.View, tag string) message {
	if snowflake.MatchString(string(v.Pings.ID)) {
		return drawPing(v, tag)
	}
	note := unlinked(v.Note, maxTop-len(v.Label))
	m := message{
		Content:    strings.TrimSpace(v.Label + " " + note + tag + "\n" + body(v.Body)),
		Embeds:     embedsOf(v),
		Components: []component{},
	}
	for buttons := range slices.Chunk(v.Buttons, 5) {
		m.Components = append(m.Components, buttonRow(buttons))
	}
	return m
}

// embedsOf has an embed for each row of facts. The last embed also holds the remark and the footer, and the progress,
// for which the message's own text has no room.
func embedsOf(v chat.View) []embed {
	lines := append(v.Progress.Lines(), v.Remark)
	closing := embed{Description: literal(strings.TrimSuffix(strings.Join(lines, "\n"), "\n"), maxDescription)}
	closing.Footer.Text = v.Footer
	rows := v.Facts
	if v.Asks {
		rows = slices.Collect(slices.Chunk(slices.Concat(rows...), maxFields))
	}
	embeds := factEmbeds(rows, maxEmbeds-len(closing.Description)-len(v.Footer), !v.Asks)
	if last := len(embeds) - 1; last >= 0 {
		closing.Fields = embeds[last].Fields
		embeds = embeds[:last]
	}
	if closing.Description != "" || len(closing.Fields) > 0 || v.Footer != "" {
		embeds = append(embeds, closing)
	}
	return embeds
}

// factEmbeds shares room, in bytes, among the facts. What one fact does not use goes to those after it.
func factEmbeds(rows [][]chat.Fact, room int, inline bool) []embed {
	embeds := []embed{}
	left := len(slices.Concat(rows...))
	for _, row := range rows {
		var e embed
		for _, f := range row {
			share := room / left
			text := f.Value
			if f.Warning != "" {
				// A warning goes first, so that no cut takes it.
				text = "⚠ " + f.Warning + "\n" + f.Value
			}
			name := literal(cmp.Or(f.Name, "?"), min(share/2, 256))
			value := literal(cmp.Or(text, "-"), min(share-len(name), maxField))
			e.Fields = append(e.Fields, field{Name: name, Value: value, Inline: inline})
			room -= len(name) + len(value)
			left--
		}
		embeds = append(embeds, e)
	}
	return embeds
}

var styles = map[chat.Tone]int{chat.Primary: 1, "": 2, chat.Danger: 4}

const linkStyle = 5

func buttonRow(buttons []chat.Button) component {
	drawn := component{Type: row}
	for _, b := range buttons {
		c := component{Type: button, Style: styles[b.Tone], ID: b.Ref, Label: chat.Clip(b.Label, 80), URL: b.URL}
		if b.URL != "" {
			c.Style = linkStyle
		}
		drawn.Components = append(drawn.Components, c)
	}
	return drawn
}
