package discord

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
	"parley/internal/surface"
)

const (
	// maxBody leaves room in a message's 2,000 characters for the label, the note and the tag.
	maxBody, maxTop = 1600, 350
	// These bound an embed.
	maxDescription, maxField, maxFields, maxEmbeds = 3500, 1024, 25, 6000
)

type message struct {
	Content    string      `json:"content"`
	Embeds     []embed     `json:"embeds"`
	Components []component `json:"components"`
	// Mentions is sent every time, since an edit without it allows them again.
	Mentions json.RawMessage `json:"allowed_mentions"`
	Flags    int             `json:"flags,omitempty"`
	Nonce    string          `json:"nonce,omitempty"`
	Once     bool            `json:"enforce_nonce,omitempty"`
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
const row, button, textInput, textDisplay, labelled = 1, 2, 4, 10, 18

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

// quiet puts each address in brackets, which keeps it from unfurling. The flag for that would also hide Parley's own embeds.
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
func literal(text string, limit int) string {
	if text = surface.Escape(text); len(text) > limit {
		return chat.Clip(text, max(limit-6, 4)) + " [cut]"
	}
	return text
}

func draw(v chat.View, tag string) message {
	m := message{Mentions: []byte(`{"parse":[]}`), Embeds: []embed{}, Components: []component{}}
	note := strings.ReplaceAll(v.Note, "://", ":\u2060//")
	m.Content = strings.TrimSpace(v.Label + " " + literal(note, maxTop-len(v.Label)) + tag + "\n" + body(v.Body))
	closing := embed{Description: literal(v.Remark, maxDescription)}
	closing.Footer.Text = v.Footer
	rows := v.Facts
	if v.Asks {
		rows = slices.Collect(slices.Chunk(slices.Concat(rows...), maxFields))
	}
	left, room := len(slices.Concat(rows...)), maxEmbeds-len(closing.Description)-len(v.Footer)
	for i, row := range rows {
		var e embed
		for _, f := range row {
			share := room / left
			left--
			name := literal(cmp.Or(f.Name, "?"), min(share/2, 256))
			// A warning goes first, so that no cut takes it.
			value := literal(cmp.Or(strings.TrimPrefix("⚠ "+f.Warning+"\n"+f.Value, "⚠ \n"), "-"), min(share-len(name), maxField))
			e.Fields, room = append(e.Fields, field{name, value, !v.Asks}), room-len(name)-len(value)
		}
		if m.Embeds = append(m.Embeds, e); i == len(rows)-1 {
			m.Embeds, closing.Fields = m.Embeds[:i], e.Fields
		}
	}
	if closing.Description != "" || len(closing.Fields) > 0 || v.Footer != "" {
		m.Embeds = append(m.Embeds, closing)
	}
	for buttons := range slices.Chunk(v.Buttons, 5) {
		m.Components = append(m.Components, buttonRow(buttons))
	}
	return m
}

var styles = map[chat.Tone]int{chat.Primary: 1, "": 2, chat.Danger: 4}

func buttonRow(buttons []chat.Button) component {
	drawn := component{Type: row}
	for _, b := range buttons {
		c := component{Type: button, Style: styles[b.Tone], ID: b.Ref, Label: chat.Clip(b.Label, 80), URL: b.URL}
		if b.URL != "" {
			c.Style = 5
		}
		drawn.Components = append(drawn.Components, c)
	}
	return drawn
}
