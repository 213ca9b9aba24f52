package slack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// maxIndent is the deepest level of a list that Slack draws.
const maxIndent = 8

func (r *reading) richText(kind string, n gjson.Result) (text string, known bool) {
	inline := func() string { return strings.TrimRight(r.all(n.Get("elements"), ""), "\n") }
	var read func() string
	switch kind {
	case "rich_text_section", "rich_text_quote":
		read = inline
	case "rich_text_list":
		read = func() string { return r.list(n) }
	case "rich_text_preformatted":
		read = func() string { return "```" + n.Get("language").Str + "\n" + r.silently(inline) + "\n```" }
	default:
		return r.inline(kind, n)
	}
	if kind == "rich_text_quote" || n.Get("border").Int() > 0 {
		// The empty line ends the quote.
		return markdown.Quote(r.silently(read)) + "\n", true
	}
	return read(), true
}

func (r *reading) list(n gjson.Result) string {
	indent := strings.Repeat("   ", int(min(max(n.Get("indent").Int(), 0), maxIndent)))
	var lines []string
	for i, item := range n.Get("elements").Array() {
		mark := "- "
		if n.Get("style").Str == "ordered" {
			mark = fmt.Sprintf("%d. ", n.Get("offset").Int()+int64(i)+1)
		}
		lines = append(lines, indent+mark+r.all(item, ""))
	}
	return strings.Join(lines, "\n")
}

// inline keeps the styles that change what words mean.
func (r *reading) inline(kind string, n gjson.Result) (text string, known bool) {
	text, known = r.words(kind, n)
	switch {
	case n.Get("style.code").Bool():
		return "`" + text + "`", known
	case kind == "user":
		r.mention(n.Get("user_id").Str)
	case n.Get("style.strike").Bool():
		return "~~" + text + "~~", known
	}
	return text, known
}

func (r *reading) words(kind string, n gjson.Result) (text string, known bool) {
	label := cmp.Or(n.Get("text").Str, n.Get("label").Str)
	address := n.Get("url").Str
	switch kind {
	case "text", "tag":
		return label, true
	case "user", "canvas_user_mention":
		return chat.PersonID(n.Get("user_id").Str).Mention(), true
	case "channel":
		return channelRef(n.Get("channel_id").Str), true
	case "usergroup":
		return groupRef(n.Get("usergroup_id").Str), true
	case "team":
		return "workspace " + n.Get("team_id").Str, true
	case "broadcast":
		return "@" + n.Get("range").Str, true
	case "emoji":
		return ":" + n.Get("name").Str + ":", true
	case "color":
		return n.Get("value").Str, true
	case "date":
		return r.link(cmp.Or(timeText(n.Get("timestamp").Int()), n.Get("fallback").Str), address), true
	case "link", "url", "citation", "attachment_mention", "work_object_mention", "workflow_mention":
		return r.link(label, address), true
	case "message_mention":
		return r.link(label, cmp.Or(address, messageLink(n.Get("channel_id").Str, n.Get("message_ts").Str))), true
	case "canvas_message_unfurl":
		return r.link("", messageLink(n.Get("root_message_channel").Str, n.Get("root_message_ts").Str)), true
	case "canvas", "list_record":
		return r.fileLink(n.Get("file_id").Str, label, address), true
	case "file":
		// A block of the same name has a source.
		if !n.Get("source").Exists() {
			return r.fileLink(n.Get("file_id").Str, label, address), true
		}
	case "salesforce_data_field":
		r.omit("a field of a Salesforce record", "Slack does not give its value to apps")
		return n.Get("salesforce_field_label").Str, true
	}
	return "", false
}

func (r *reading) link(label, address string) string {
	if address != "" {
		r.links = append(r.links, richLink{label: label, address: address})
	}
	return link(label, address)
}

// fileLink fetches nothing. Anyone can write the id of a file that the app can read and they cannot.
func (r *reading) fileLink(id, label, address string) string {
	if !slices.ContainsFunc(r.shared, func(f file) bool { return f.ID == id }) {
		r.omit("a linked canvas, list or file", "it is not attached to the message; share it in the thread")
	}
	return cmp.Or(r.link(label, address), id)
}
