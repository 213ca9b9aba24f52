package slack

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	slackapi "github.com/slack-go/slack"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// Sizes are in bytes, since how Slack counts is not documented.
const (
	// maxBody is the limit of a table. It leaves room for chat.MaxTrim and chat.MaxProgress within the 13,200 of a whole
	// message.
	maxBody = 10_000
	// Slack makes blocks of a body's headings, rules, tables and code, and of the prose between. A message holds 50.
	maxPieces   = 22
	headingCost = 100
	maxRows     = 100
	maxColumns  = 20
	// maxSummary keeps the text for notifications under chat.update's 4,000 even if all of it is escaped.
	maxSummary = 780
	maxSection = 3000
)

// Fits implements surface.Surface.
func (a *App) Fits(body string) bool {
	if len(body) > maxBody {
		return false
	}
	o := markdown.Read(body)
	drawn := defuse(body, o)
	if drawn != body {
		o = markdown.Read(drawn)
	}
	return len(drawn)+o.Headings*headingCost <= maxBody &&
		o.Headings+o.Rules+len(o.Fences)+len(o.Tables) <= maxPieces &&
		(len(o.Tables) == 0 || len(o.Tables) == 1 && o.Tables[0].Rows <= maxRows)
}

// ping matches the start of what would notify someone. It is defused in code too,
// so that it does not matter whether Slack sees code where we do.
var ping = regexp.MustCompile(`<(?i)(\\?@\w|\\?!(?:here|channel|everyone|group|subteam))`)

// imageLike returns the offset of each "!" that a looser parser than ours may take for an image's:
// "![", a label, "](", any marks, and a web address. It reads backwards, so that it reads each byte once.
func imageLike(body string) (found []int) {
	if !strings.Contains(body, "![") {
		return nil
	}
	// addressNext says whether the next word is a web address, and labelOfAddress whether the next "]" leads to one.
	var addressNext, labelOfAddress bool
	for at := len(body) - 1; at >= 0; at-- {
		switch c, rest := body[at], body[at:]; {
		case c == ']':
			labelOfAddress = addressNext && strings.HasPrefix(rest, "](")
		case labelOfAddress && strings.HasPrefix(rest, "!["):
			found = append(found, at)
		case syntax.IsWordChar(rune(c)):
			addressNext = hasPrefixFold(rest, "http:") || hasPrefixFold(rest, "https:")
		}
	}
	return found
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// toSlack makes Markdown safe for a markdown block.
func toSlack(body string) string { return defuse(body, markdown.Read(body)) }

// defuse is toSlack for a body that has been outlined.
func defuse(body string, o markdown.Outline) string {
	type edit struct {
		markdown.Span
		text string
	}
	var edits []edit
	images := map[int]bool{}
	for _, at := range o.Images {
		images[at] = true
		edits = append(edits, edit{markdown.Span{Start: at, End: at + 1}, "Image: "})
	}
	for _, at := range imageLike(body) {
		if !images[at] && !o.InFence(at) {
			edits = append(edits, edit{markdown.Span{Start: at, End: at + 1}, "!\u2060"})
		}
	}
	for _, t := range o.Tables {
		if t.Columns > maxColumns {
			opening := edit{markdown.Span{Start: t.Start, End: t.Start}, "~~~~\n"}
			closing := edit{markdown.Span{Start: t.End, End: t.End}, "\n~~~~\n"}
			edits = append(edits, opening, closing)
		}
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.Start - b.Start })
	var out strings.Builder
	end := 0
	for _, e := range edits {
		out.WriteString(body[end:max(e.Start, end)] + e.text)
		end = max(e.End, end)
	}
	return ping.ReplaceAllString(out.String()+body[end:], "<\u2060$1")
}

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func draw(v chat.View, body func(string) []slackapi.Block) slackapi.MsgOption {
	text, blocks := layOut(v, body)
	return slackapi.MsgOptionCompose(slackapi.MsgOptionText(text, false), slackapi.MsgOptionBlocks(blocks...))
}

// layOut returns a view's text for notifications, and its blocks. Its body is drawn by the given function.
func layOut(v chat.View, body func(string) []slackapi.Block) (text string, blocks []slackapi.Block) {
	if slackID.MatchString(string(v.Pings.ID)) {
		return layOutPing(v)
	}
	blocks = []slackapi.Block{small(joinSome([]string{v.Label, v.Note}, " "))}
	if lines := v.Progress.Lines(); len(lines) > 0 {
		blocks = append(blocks, slackapi.NewContextBlock("progress", plain(strings.Join(lines, "\n"))))
	}
	if v.Body != "" {
		blocks = append(blocks, body(v.Body)...)
	}
	// A remark introduces an ask's facts, and follows an answer's.
	if v.Asks {
		blocks = slices.Concat(blocks, asPlain(v.Remark), drawFacts(v.Facts))
	} else {
		blocks = slices.Concat(blocks, drawFacts(v.Facts), asPlain(v.Remark))
	}
	var buttons []slackapi.BlockElement
	for i, b := range v.Buttons {
		buttons = append(buttons, drawButton(i, b))
	}
	if len(buttons) > 0 {
		blocks = append(blocks, slackapi.NewActionBlock("", buttons...))
	}
	if v.Footer != "" {
		blocks = append(blocks, small(v.Footer))
	}
	summary := joinSome([]string{chat.Clip(v.Body, maxSummary/2), v.Remark}, "\n")
	if summary == "" || v.Asks {
		summary = joinSome([]string{v.Note, summary}, "\n")
	}
	return escaper.Replace(chat.Clip(v.Label+" "+summary, maxSummary)), blocks
}

// layOutPing uses rich text, in which only the mention is live.
func layOutPing(v chat.View) (text string, blocks []slackapi.Block) {
	line := slackapi.NewRichTextSection(
		slackapi.NewRichTextSectionUserElement(string(v.Pings.ID), nil),
		slackapi.NewRichTextSectionTextElement(" "+v.Remark, nil),
	)
	text = escaper.Replace(v.Label) + " " + v.Pings.ID.Mention() + " " + escaper.Replace(chat.Clip(v.Remark, maxSummary/2))
	return text, []slackapi.Block{small(v.Label), slackapi.NewRichTextBlock("", line)}
}

func drawButton(i int, b chat.Button) slackapi.BlockElement {
	if b.URL != "" {
		return slackapi.NewButtonBlockElement("link"+strconv.Itoa(i), "", plain(b.Label)).WithURL(b.URL)
	}
	return slackapi.NewButtonBlockElement(offered+strconv.Itoa(i), b.Ref, plain(b.Label)).WithStyle(slackapi.Style(b.Tone))
}

// drawFacts gives a lone fact the whole width, and several a section's fields.
func drawFacts(rows [][]chat.Fact) (blocks []slackapi.Block) {
	for i, row := range rows {
		var fields []*slackapi.TextBlockObject
		for _, f := range row {
			text := f.Name + ": " + f.Value
			if f.Warning != "" {
				text += "  ⚠ " + f.Warning
			}
			fields = append(fields, plain(text))
		}
		if len(row) == 1 {
			blocks = append(blocks, slackapi.NewSectionBlock(fields[0], nil, nil))
			continue
		}
		if i > 0 {
			blocks = append(blocks, slackapi.NewDividerBlock())
		}
		blocks = append(blocks, slackapi.NewSectionBlock(nil, fields, nil))
	}
	return blocks
}

func asMarkdown(body string) []slackapi.Block {
	return []slackapi.Block{slackapi.NewMarkdownBlock("", toSlack(body))}
}

func asPlain(text string) (blocks []slackapi.Block) {
	if text == "" {
		return nil
	}
	for _, part := range markdown.Split(text, func(s string) bool { return len(s) <= maxSection }) {
		blocks = append(blocks, slackapi.NewSectionBlock(plain(part), nil, nil))
	}
	return blocks
}

func small(text string) slackapi.Block { return slackapi.NewContextBlock("", plain(text)) }

func plain(text string) *slackapi.TextBlockObject {
	return slackapi.NewTextBlockObject(slackapi.PlainTextType, text, false, false)
}
