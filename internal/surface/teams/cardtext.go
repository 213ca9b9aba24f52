package teams

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// shownKeys hold text that a card shows, in any of Teams' formats of cards.
	shownKeys = []string{
		"title", "subtitle", "activityTitle", "activitySubtitle", "activityText", "text", "description", "label",
		"codeSnippet", "price", "quantity", "tax", "vat", "total",
	}
	// unseenKeys hold what only the card's own app reads, and decoration.
	unseenKeys = []string{
		"data", "value", "msteams", "msTeams", "refresh", "metadata", "authentication", "fallback", "backgroundImage",
		"acceptContext", "declineContext", "tokenExchangeResource",
	}
)

// maxCardDepth is how deeply a card's elements are read.
const maxCardDepth = 40

// addCard adds the text, links and pictures of a card. A card is the words of a message that has no others.
func (c *content) addCard(card gjson.Result) {
	lines := slices.DeleteFunc(c.cardLines(card, 0), func(line string) bool { return strings.TrimSpace(line) == "" })
	text := strings.Join(lines, "\n")
	if strings.HasPrefix(string(c.sender), botPrefix) {
		c.words = strings.TrimSpace(c.words + "\n" + text)
		return
	}
	c.quote(text)
}

func (c *content) cardLines(n gjson.Result, depth int) (lines []string) {
	if !n.IsObject() && !n.IsArray() {
		return nil
	}
	if depth > maxCardDepth {
		c.omit("a part of a card", "it is nested too deeply")
		return nil
	}
	switch kind := n.Get("type").Str; {
	case n.Get("inlines").IsArray():
		return []string{inlineText(n.Get("inlines"))}
	case kind == "Image":
		lines = append(lines, c.picture(cmp.Or(n.Get("altText").Str, "image"), n.Get("url").Str))
	case kind == "Media":
		c.omit("a recording", noSound)
		return nil
	case n.IsObject():
		lines = ownLines(n)
	}
	n.ForEach(func(key, child gjson.Result) bool {
		if !slices.Contains(unseenKeys, key.Str) {
			lines = append(lines, c.cardLines(child, depth+1)...)
		}
		return true
	})
	return lines
}

// ownLines is what an element shows, without the elements in it.
func ownLines(n gjson.Result) (lines []string) {
	name := cmp.Or(n.Get("title").Str, n.Get("name").Str, n.Get("key").Str, n.Get("label").Str, n.Get("alt").Str)
	value := n.Get("value").Str
	address := cmp.Or(n.Get("url").Str, n.Get("targets.0.uri").Str, n.Get("target.0").Str, n.Get("image").Str)
	isButton := slices.Contains([]string{"imBack", "messageBack", "postBack", "invoke", "signin"}, n.Get("type").Str)
	switch {
	case isButton:
		return []string{name}
	case strings.EqualFold(n.Get("type").Str, "openUrl"):
		return []string{link(name, value)}
	case value != "" && name != "":
		return []string{name + ": " + value}
	}
	for _, key := range shownKeys {
		if text := n.Get(key).Str; text != "" && (text != name || !isWebAddress(address)) {
			lines = append(lines, text)
		}
	}
	if isWebAddress(address) {
		lines = append(lines, link(name, address))
	}
	return lines
}

func inlineText(inlines gjson.Result) string {
	var line strings.Builder
	for _, run := range inlines.Array() {
		line.WriteString(link(cmp.Or(run.Get("text").Str, run.Str), run.Get("selectAction.url").Str))
	}
	return line.String()
}
