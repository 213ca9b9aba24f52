package slack

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/domain/markdown"
)

// Blocks are read as JSON, since the library's types reject a whole message for one block that they do not know.

// containers lists the fields that people see of each block that only holds other parts, top to bottom.
var containers = map[string][]string{
	"actions":         {"elements"},
	"alert":           {"level", "text"},
	"auth_provider":   {"name", "description", "connected_identity", "connected_context", "accessory"},
	"card":            {"hero_image", "title", "subtitle", "body", "subtext", "actions"},
	"carousel":        {"elements"},
	"container":       {"title", "rich_text_title", "subtitle", "child_blocks"},
	"context":         {"elements"},
	"context_actions": {"elements"},
	"divider":         {},
	"header":          {"text"},
	"input":           {"label", "element", "hint"},
	"layout":          {"label", "rows.#.items.#.block"},
	"plan":            {"title", "tasks"},
	"rich_text":       {"elements"},
	"section":         {"text", "fields", "accessory"},
	"share_shortcut":  {"title", "description", "url"},
	"action_cell":     {"element"},
}

// all reads a part, or a list of parts.
func (r *reading) all(parts gjson.Result, between string) string {
	if parts.Type != gjson.JSON {
		return parts.String()
	}
	if r.depth == maxNesting {
		r.omit("a part of the message", "it is nested too deeply")
		return ""
	}
	r.depth++
	defer func() { r.depth-- }()
	var read []string
	for _, part := range parts.Array() {
		if part.IsObject() {
			read = append(read, r.part(part))
		} else {
			read = append(read, r.all(part, between))
		}
	}
	return joinSome(read, between)
}

func (r *reading) fields(n gjson.Result, between string, paths ...string) string {
	var read []string
	for _, path := range paths {
		read = append(read, r.all(n.Get(path), between))
	}
	return joinSome(read, between)
}

// part reads a block or an element of any kind.
func (r *reading) part(n gjson.Result) string {
	kind := n.Get("type").Str
	if paths, ok := containers[kind]; ok {
		return r.fields(n, "\n", paths...)
	}
	for _, read := range []func(string, gjson.Result) (string, bool){r.richText, r.block, r.control} {
		if text, ok := read(kind, n); ok {
			return text
		}
	}
	if !r.spelledOut {
		r.omit("some of a part of the kind `"+chat.Clip(kind, 40)+"`", "Parley does not know that kind")
	}
	return r.fields(n, "\n", "title", "text", "url", "value", "fields", "elements", "fallback")
}

var markdownMention = regexp.MustCompile(`<@([\w-]+)>`)

func (r *reading) block(kind string, n gjson.Result) (text string, known bool) {
	switch kind {
	case "plain_text", "raw_text", "raw_number":
		return cmp.Or(n.Get("text").Str, n.Get("value").String()), true
	case "mrkdwn":
		return r.mrkdwn(n.Get("text").Str), true
	case "markdown":
		text = n.Get("text").Str
		for _, at := range markdown.Find(text, markdownMention, false) {
			r.mention(text[at.Start:at.End])
		}
		return text, true
	case "table", "data_table":
		return joinSome([]string{n.Get("caption").Str, r.silently(func() string { return r.table(n) })}, "\n\n"), true
	case "data_visualization":
		return chart(n), true
	case "image":
		return r.image(n), true
	case "video":
		r.omit("a video", "it is kept outside Slack, so only its address is given")
		title := link(n.Get("title.text").Str, cmp.Or(n.Get("title_url").Str, n.Get("video_url").Str))
		about := r.fields(n, "\n", "description", "author_name", "provider_name")
		return joinSome([]string{labelled("Video", title), about}, "\n"), true
	case "file":
		return r.fileBlock(n), true
	case "call":
		r.omit("a call", "Slack does not let apps listen")
		return labelled("Call", link(n.Get("call.v1.name").Str, n.Get("call.v1.join_url").Str)), true
	case "task_card", "":
		// A plan's tasks may have no type.
		return r.task(n), kind != "" || n.Get("task_id").Exists()
	}
	return "", false
}

func (r *reading) task(n gjson.Result) string {
	if !n.Get("title").Exists() {
		return ""
	}
	title := labelled(n.Get("status").Str, n.Get("title").Str)
	return joinSome([]string{title, r.fields(n, "\n", "details", "output", "sources")}, "\n")
}

var cellText = strings.NewReplacer("|", `\|`, "\n", " ")

func (r *reading) table(t gjson.Result) string {
	var lines []string
	for i, row := range t.Get("rows").Array() {
		var cells []string
		for _, cell := range row.Array() {
			cells = append(cells, cellText.Replace(r.all(cell, "\n")))
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
		if i == 0 {
			lines = append(lines, "|"+strings.Repeat("---|", len(cells)))
		}
	}
	return strings.Join(lines, "\n")
}

// chart gives a chart's numbers, a series to a line.
func chart(n gjson.Result) string {
	points := func(data gjson.Result) string {
		var all []string
		for _, p := range data.Array() {
			all = append(all, p.Get("label").Str+" = "+p.Get("value").String())
		}
		return strings.Join(all, ", ")
	}
	axes := []string{n.Get("chart.axis_config.y_label").Str, n.Get("chart.axis_config.x_label").Str}
	lines := []string{labelled("Chart", n.Get("title").Str), joinSome(axes, " by "), points(n.Get("chart.segments"))}
	for _, series := range n.Get("chart.series").Array() {
		lines = append(lines, labelled(series.Get("name").Str, points(series.Get("data"))))
	}
	return joinSome(lines, "\n")
}

var fileInAddress = regexp.MustCompile(`[/-](F[A-Z0-9]{6,})(?:/|$)`)

func (r *reading) image(n gjson.Result) string {
	label := joinSome([]string{n.Get("title.text").Str, n.Get("alt_text").Str}, ": ")
	id := n.Get("slack_file.id").Str
	if found := fileInAddress.FindStringSubmatch(n.Get("slack_file.url").Str); found != nil {
		id = found[1]
	}
	// Slack takes such a block only from someone who can see the file.
	if id != "" {
		r.file(file{ID: id, Name: label})
		return labelled("Image", label)
	}
	return r.outsideImage(label, cmp.Or(n.Get("image_url").Str, n.Get("slack_file.url").Str))
}

// outsideImage gives only an address, since the server fetches nothing from a host that a message names.
func (r *reading) outsideImage(label, address string) string {
	r.omit("an image", "it is kept outside Slack, so only its address is given")
	return labelled("Image", link(label, address))
}

// control reads what people can press or fill in. It leaves out the values that only the app sees.
func (r *reading) control(kind string, n gjson.Result) (text string, known bool) {
	switch kind {
	case "button", "icon_button", "workflow_button":
		return button(n.Get("text.text").Str, cmp.Or(n.Get("url").Str, n.Get("workflow.trigger.url").Str)), true
	case "feedback_buttons":
		good := button(n.Get("positive_button.text.text").Str, "")
		return good + "\n" + button(n.Get("negative_button.text.text").Str, ""), true
	case "overflow", "checkboxes", "radio_buttons", "static_select", "multi_static_select", "external_select",
		"multi_external_select":
		return r.silently(func() string { return r.choice(n) }), true
	case "users_select", "multi_users_select":
		return picker(n, "initial_user", func(id string) string { return chat.PersonID(id).Mention() }), true
	case "channels_select", "multi_channels_select":
		return picker(n, "initial_channel", channelRef), true
	case "conversations_select", "multi_conversations_select":
		return picker(n, "initial_conversation", channelRef), true
	case "datetimepicker":
		return labelled("Field", timeText(n.Get("initial_date_time").Int())), true
	case "datepicker", "timepicker", "plain_text_input", "rich_text_input", "email_text_input", "url_text_input",
		"number_input", "file_input":
		value := r.silently(func() string { return r.fields(n, " ", "initial_value", "initial_date", "initial_time") })
		return labelled("Field", cmp.Or(value, n.Get("placeholder.text").Str)), true
	}
	return "", false
}

func button(label, address string) string { return labelled("Button", link(label, address)) }

func (r *reading) choice(n gjson.Result) string {
	options := func(paths ...string) string {
		var all []string
		for _, path := range paths {
			for _, o := range n.Get(path).Array() {
				all = append(all, link(r.fields(o, " - ", "text", "description"), o.Get("url").Str))
			}
		}
		return joinSome(all, ", ")
	}
	offered := labelled(n.Get("placeholder.text").Str, options("options", "option_groups.#.options|@flatten"))
	return menu(offered, options("initial_option", "initial_options"))
}

func menu(offered, chosen string) string {
	if chosen == "" {
		return labelled("Menu", offered)
	}
	return labelled("Menu", offered) + " (chosen: " + chosen + ")"
}

// picker reads a menu of people or channels. One that takes several has the field's name in the plural.
func picker(n gjson.Result, field string, ref func(id string) string) string {
	var chosen []string
	for _, id := range append(n.Get(field).Array(), n.Get(field+"s").Array()...) {
		chosen = append(chosen, ref(id.Str))
	}
	return menu(n.Get("placeholder.text").Str, strings.Join(chosen, ", "))
}

func timeText(seconds int64) string {
	if seconds <= 0 {
		return ""
	}
	return time.Unix(seconds, 0).UTC().Format("2006-01-02 15:04:05 UTC")
}
