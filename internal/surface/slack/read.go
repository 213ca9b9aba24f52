package slack

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// content is a message as Markdown, with the tables and forwarded messages that its text leaves out.
func content(m *message) string {
	parts := []string{fromMrkdwn(m.Text)}
	// An app's text is often only a summary for notifications.
	if drawn := blockText(gjson.ParseBytes(m.Blocks)); m.BotID != "" && drawn != "" {
		parts[0] = drawn
	}
	for _, a := range m.Attachments {
		switch {
		case a.IsShare:
			text := cmp.Or(fromMrkdwn(a.Text), blockText(gjson.GetBytes(a.Shared, "0.message.blocks")))
			parts = append(parts, quote("Forwarded from "+cmp.Or(a.Author, "someone")+":\n"+text))
		case m.BotID != "":
			lines := []string{a.Pretext, a.Title, a.Text}
			for _, f := range a.Fields {
				lines = append(lines, f.Title+": "+f.Value)
			}
			parts = append(parts, fromMrkdwn(joinSome(lines, "\n")), blockText(gjson.ParseBytes(a.Blocks)))
		default:
			for _, t := range gjson.GetBytes(a.Blocks, `#(type=="table")#`).Array() {
				parts = append(parts, rows(t, 0))
			}
		}
	}
	return joinSome(parts, "\n\n")
}

func joinSome(parts []string, with string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), with)
}

func quote(s string) string { return "> " + strings.ReplaceAll(s, "\n", "\n> ") }

var (
	token     = regexp.MustCompile(`<([^<>|\s]+)(?:\|([^<>]*))?>`)
	codeBlock = regexp.MustCompile("(?s) *```\n?(.+?)\n?``` *\n?")
	unescaper = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

// fromMrkdwn leaves emphasis as it was typed, since the same marks are globs and names in code.
func fromMrkdwn(s string) string {
	s = token.ReplaceAllStringFunc(s, func(t string) string {
		m := token.FindStringSubmatch(t)
		return fromToken(m[1], m[2])
	})
	// Slack's fences need no lines of their own.
	var out strings.Builder
	end := 0
	for _, m := range codeBlock.FindAllStringSubmatchIndex(s, -1) {
		before := s[end:m[0]]
		if before != "" && !strings.HasSuffix(before, "\n") {
			before += "\n"
		}
		out.WriteString(before + "```\n" + s[m[2]:m[3]] + "\n```\n")
		end = m[1]
	}
	return strings.TrimSpace(unescaper.Replace(out.String() + s[end:]))
}

func fromToken(target, label string) string {
	_, bare, _ := strings.Cut(target, ":")
	switch {
	case target[0] == '@':
		return chat.PersonID(target[1:]).Mention()
	case target[0] == '#':
		return "#" + cmp.Or(label, target[1:])
	case target[0] == '!':
		return cmp.Or(label, "@"+target[1:])
	case label == "" || label == target:
		return target
	case label == strings.TrimPrefix(bare, "//"):
		// Slack made this link by itself, of a name such as main.py.
		return label
	default:
		return "[" + label + "](" + target + ")"
	}
}

// wrapped matches a message that is one code span, or a code block with a mention and a command.
var wrapped = regexp.MustCompile("^\\s*(?:`([^`\n]+)`|```\\s*(<@[^`\n]*> *![^`]+)```)\\s*$")

// unwrap undoes the code style that a message has when it was copied from instructions.
func unwrap(m *message) {
	if found := wrapped.FindStringSubmatch(m.Text); found != nil && strings.Contains(m.Text, "<@") {
		m.Text = found[1] + found[2]
		m.Blocks = nil
	}
}

// quotedOrCode matches what a mention does not count in.
var quotedOrCode = regexp.MustCompile("(?s)```.+?```|`[^`\n]+`|(?m:^&gt;&gt;&gt;.*)|(?m:^&gt;[^\n]*)")

// mentions reads the rich text, which says exactly what is code or a quote. A message without any has only its text.
func mentions(m *message) (all []chat.PersonID) {
	add := func(id string) {
		if !slices.Contains(all, chat.PersonID(id)) && slackID.MatchString(id) {
			all = append(all, chat.PersonID(id))
		}
	}
	rich := gjson.GetBytes(m.Blocks, `#(type=="rich_text")#`)
	if len(rich.Array()) > 0 {
		walkMentions(rich, add, 0)
		return all
	}
	for _, t := range token.FindAllStringSubmatch(quotedOrCode.ReplaceAllString(m.Text, ""), -1) {
		if id, ok := strings.CutPrefix(t[1], "@"); ok {
			add(id)
		}
	}
	return all
}

// maxNesting is well above that of a list in a table's cell.
const maxNesting = 12

func walkMentions(elements gjson.Result, add func(string), depth int) {
	for _, e := range elements.Array() {
		kind := e.Get("type").Str
		quoted := kind == "rich_text_quote" || e.Get("border").Int() > 0
		isCode := kind == "rich_text_preformatted" || e.Get("style.code").Bool()
		switch {
		case quoted, isCode:
			// A mention there does not count.
		case kind == "user":
			add(e.Get("user_id").Str)
		case depth < maxNesting:
			walkMentions(e.Get("elements"), add, depth+1)
		}
	}
}

// blockText gathers the words of any blocks, also of kinds that are new.
func blockText(blocks gjson.Result) string { return strings.TrimSpace(gather(blocks, "\n", 0)) }

func gather(nodes gjson.Result, between string, depth int) string {
	var parts []string
	for _, n := range nodes.Array() {
		switch kind := n.Get("type").Str; {
		case depth > maxNesting, kind == "actions":
		case kind == "table":
			parts = append(parts, rows(n, depth))
		case kind == "mrkdwn":
			parts = append(parts, fromMrkdwn(n.Get("text").Str))
		case kind == "user":
			parts = append(parts, chat.PersonID(n.Get("user_id").Str).Mention())
		case kind == "rich_text_section", kind == "rich_text_preformatted", kind == "rich_text_quote":
			parts = append(parts, gather(n.Get("elements"), "", depth+1))
		default:
			parts = append(parts, cmp.Or(n.Get("text").Str, n.Get("url").Str, n.Get("value").String()))
			for _, inner := range []gjson.Result{n.Get("text"), n.Get("fields"), n.Get("elements")} {
				if inner.Type == gjson.JSON {
					parts = append(parts, gather(inner, "\n", depth+1))
				}
			}
		}
	}
	return joinSome(parts, between)
}

var cellText = strings.NewReplacer("|", `\|`, "\n", " ")

func rows(t gjson.Result, depth int) string {
	var lines []string
	for i, row := range t.Get("rows").Array() {
		var cells []string
		for _, cell := range row.Array() {
			cells = append(cells, cellText.Replace(gather(cell, "\n", depth+1)))
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
		if i == 0 {
			lines = append(lines, "|"+strings.Repeat("---|", len(cells)))
		}
	}
	return strings.Join(lines, "\n")
}
