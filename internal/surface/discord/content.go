package discord

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// shown collects what people see of one message.
type shown struct {
	decoder
	// words are the sender's own, and extras the paragraphs that describe the rest.
	words   string
	extras  []string
	files   []chat.File
	omitted []chat.Omission
}

// show goes through a message and the one that it forwards.
func (c decoder) show(d gjson.Result, fromBot bool) *shown {
	s := c.showParts(d, fromBot)
	for _, forwarded := range d.Get("message_snapshots.#.message").Array() {
		// A snapshot does not say who wrote it, and all of it is quoted.
		inner := c.showParts(forwarded, true)
		s.add(marked("Forwarded:\n", markdown.Quote(c.whole(inner, forwarded))))
		s.files = append(s.files, inner.files...)
		s.omitted = append(s.omitted, inner.omitted...)
	}
	return s
}

// voiceMessage is the flag of a message whose attachment was spoken.
const voiceMessage = 1 << 13

func (c decoder) showParts(d gjson.Result, fromBot bool) *shown {
	s := &shown{decoder: c, words: strings.TrimSpace(commonMark(untag.Replace(d.Get("content").Str)))}
	s.words = joined("\n\n", s.words, s.components(d.Get("components"), 0))
	if d.Get("flags").Int()&voiceMessage != 0 {
		s.add("A voice message, as an audio file.")
	}
	for _, f := range d.Get("attachments").Array() {
		name := f.Get("filename").Str
		s.file(name, f.Get("size").Int(), f)
		s.add(marked("Description of "+name+": ", f.Get("description").Str))
	}
	for _, e := range d.Get("embeds").Array() {
		if fromBot {
			s.add(s.embed(e))
		} else {
			// A person's embed is Discord's preview of a page that someone else wrote.
			s.add(marked("Preview of a link:\n", markdown.Quote(s.embed(e))))
		}
	}
	for _, sticker := range d.Get("[sticker_items,stickers].0").Array() {
		s.sticker(sticker)
	}
	s.add(describePoll(d.Get("poll")))
	s.add(describeReactions(d.Get("reactions")))
	if d.Get("activity").IsObject() {
		s.omit("an invitation to a game or an activity", "only Discord's own app can open it")
	}
	if d.Get("shared_client_theme").IsObject() {
		s.omit("a colour theme", "only Discord's own app can show it")
	}
	return s
}

func (s *shown) add(paragraph string) { s.extras = append(s.extras, paragraph) }

func (s *shown) omit(what, why string) { s.omitted = chat.AddOmission(s.omitted, what, why) }

// file takes a file from Discord, or Discord's copy of one that is kept elsewhere.
func (s *shown) file(name string, size int64, media gjson.Result) {
	address := media.Get("url").Str
	if !s.hosts(address) {
		address = media.Get("proxy_url").Str
	}
	s.fileAt(address, chat.File{Name: name, Type: media.Get("content_type").Str, Size: size})
}

func (s *shown) fileAt(address string, f chat.File) {
	parsed, err := url.Parse(address)
	if err != nil || !s.hosts(address) {
		s.omit("a picture or a file", whyOutside)
		return
	}
	f.Name = cmp.Or(f.Name, path.Base(parsed.Path))
	f = signed(f, parsed)
	if !slices.ContainsFunc(s.files, func(had chat.File) bool { return had.Ref == f.Ref }) {
		s.files = append(s.files, f)
	}
}

// picture takes a picture as a file, and returns its description.
func (s *shown) picture(media gjson.Result, description string) string {
	if media.IsObject() {
		s.file("", 0, media)
	}
	return marked("Picture: ", description)
}

// aside gives the address of a thumbnail or a video, which is seldom what a message is about.
// One that was uploaded is taken as a file, since its address is a secret.
func (s *shown) aside(kind string, media gjson.Result, description string) string {
	address := media.Get("url").Str
	if s.hosts(address) {
		s.file("", 0, media)
		address = ""
	}
	return marked(kind+": ", joined(" ", description, address))
}

// embed has every part of an embed but its colour and its icons.
func (s *shown) embed(e gjson.Result) string {
	if e.Get("type").Str == "image" {
		// A link to a picture, which Discord shows in its place.
		return s.picture(e.Get("[thumbnail,image].0"), "")
	}
	lines := []string{
		s.link(e.Get("provider.name").Str, e.Get("provider.url").Str),
		s.link(e.Get("author.name").Str, e.Get("author.url").Str),
		s.link(e.Get("title").Str, e.Get("url").Str),
		strings.TrimSpace(commonMark(e.Get("description").Str)),
	}
	for _, f := range e.Get("fields").Array() {
		lines = append(lines, joined(": ", f.Get("name").Str, strings.TrimRight(commonMark(f.Get("value").Str), "\n")))
	}
	lines = append(lines,
		s.picture(e.Get("image"), e.Get("image.description").Str),
		s.aside("Thumbnail", e.Get("thumbnail"), e.Get("thumbnail.description").Str),
		s.aside("Video", e.Get("video"), e.Get("video.description").Str),
		s.components(e.Get("components"), 0),
		joined(" · ", e.Get("footer.text").Str, e.Get("timestamp").Str),
	)
	return joined("\n", lines...)
}

// link is a text with its address. The address of an upload is a secret, so that is taken as a file.
func (s *shown) link(text, address string) string {
	if s.hosts(address) {
		s.fileAt(address, chat.File{})
		return text
	}
	if text == "" || address == "" {
		return text + address
	}
	return text + " (" + address + ")"
}

// maxNesting is deeper than Discord lets components go.
const maxNesting = 5

func (s *shown) components(list gjson.Result, depth int) string {
	var parts []string
	for _, c := range list.Array() {
		parts = append(parts, s.component(c, depth))
	}
	return joined("\n\n", parts...)
}

func (s *shown) component(c gjson.Result, depth int) string {
	switch c.Get("type").Int() {
	case row, section, container:
		if depth < maxNesting {
			return joined("\n\n", s.components(c.Get("components"), depth+1), s.components(c.Get("accessory"), depth+1))
		}
	case textDisplay:
		return strings.TrimSpace(commonMark(c.Get("content").Str))
	case button:
		return "Button: " + s.link(cmp.Or(c.Get("label").Str, c.Get("emoji.name").Str), c.Get("url").Str)
	case stringSelect, userSelect, roleSelect, mentionableSelect, channelSelect:
		return describeMenu(c)
	case textInput:
		return "Field: " + joined(": ", c.Get("label").Str, c.Get("value").Str)
	case thumbnail:
		return s.aside("Thumbnail", c.Get("media"), c.Get("description").Str)
	case gallery:
		var described []string
		for _, item := range c.Get("items").Array() {
			described = append(described, s.picture(item.Get("media"), item.Get("description").Str))
		}
		return joined("\n", described...)
	case fileDisplay:
		s.file(c.Get("name").Str, c.Get("size").Int(), c.Get("file"))
		return ""
	case separator:
		return ""
	}
	s.omit("a part of an app's message", "Parley does not know its kind")
	return ""
}

func describeMenu(c gjson.Result) string {
	lines := []string{"Menu: " + c.Get("placeholder").Str}
	for _, option := range c.Get("options").Array() {
		lines = append(lines, "- "+joined(": ", option.Get("label").Str, option.Get("description").Str))
	}
	return strings.Join(lines, "\n")
}

// The formats of a sticker that are pictures.
const pngSticker, animatedPNGSticker, gifSticker = 1, 2, 4

func (s *shown) sticker(sticker gjson.Result) {
	s.add("Sticker: " + sticker.Get("name").Str)
	id := url.PathEscape(sticker.Get("id").Str)
	switch sticker.Get("format_type").Int() {
	case pngSticker, animatedPNGSticker:
		s.fileAt("https://cdn.discordapp.com/stickers/"+id+".png", chat.File{Name: "sticker.png", Type: "image/png"})
	case gifSticker:
		s.fileAt("https://media.discordapp.net/stickers/"+id+".gif", chat.File{Name: "sticker.gif", Type: "image/gif"})
	default:
		s.omit("a sticker's animation", "Discord has no picture of it, so the agent has only its name")
	}
}

// describePoll gives the votes too, where Discord has sent them.
func describePoll(poll gjson.Result) string {
	if !poll.IsObject() {
		return ""
	}
	lines := []string{"Poll: " + poll.Get("question.text").Str}
	for _, answer := range poll.Get("answers").Array() {
		line := "- " + joined(" ", answer.Get("poll_media.emoji.name").Str, answer.Get("poll_media.text").Str)
		if poll.Get("results").IsObject() {
			votes := poll.Get(fmt.Sprintf("results.answer_counts.#(id==%d).count", answer.Get("answer_id").Int()))
			line += fmt.Sprintf(" (votes: %d)", votes.Int())
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func describeReactions(reactions gjson.Result) string {
	var counted []string
	for _, r := range reactions.Array() {
		counted = append(counted, fmt.Sprintf("%s ×%d", r.Get("emoji.name").Str, r.Get("count").Int()))
	}
	return marked("Reactions: ", strings.Join(counted, ", "))
}
