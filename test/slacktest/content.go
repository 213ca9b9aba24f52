package slacktest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	livePing   = regexp.MustCompile(`(?i)<(@\w|!(here|channel|everyone|group|subteam))`)
	plainPing  = regexp.MustCompile(`@(here|channel|everyone)`)
	image      = regexp.MustCompile(`!\[[^\]]*\]\(https?:`)
	fenceLine  = regexp.MustCompile("^[> ]*(`{3,}|~{3,})(.*)")
	tableRule  = regexp.MustCompile(`^\|( *:?-+:? *\|)+$`)
	blockStart = regexp.MustCompile(`^(#{1,6} |\*\*\*$|---$)`)
)

// content reads what a call would show. Breaking one of Slack's limits is an error and a violation.
func (s *Slack) content(c Call) (m Message, code string) {
	m = Message{
		Channel: c.Args.Get("channel"), ThreadTS: c.Args.Get("thread_ts"), Text: c.Args.Get("text"),
		User: c.app.User, BotID: c.app.Bot,
	}
	if blocks := c.Args.Get("blocks"); blocks != "" {
		m.Blocks = json.RawMessage(blocks)
	}
	unmeant := m.Text
	if m.Pings() != "" && c.Method == "chat.postMessage" {
		unmeant = strings.Replace(m.Text, "<@"+m.Pings()+">", "", 1)
	}
	t := tally{loud: livePing.MatchString(unmeant)}
	for _, block := range gjson.ParseBytes(m.Blocks).Array() {
		t.block(block)
	}
	switch {
	case m.Text == "" && t.blocks == 0:
		code = "no_text"
	case len(m.Text) > 4000 || t.markdown > 12_000:
		code = "msg_too_long"
	case t.size > 13_200:
		code = "msg_blocks_too_long"
	case t.invalid || t.blocks > 50:
		code = "invalid_blocks"
	case t.tables > 1:
		code = "only_one_table_allowed"
	}
	if code != "" {
		s.violate("%s: %s: %.200s", c.Method, code, m)
	}
	if t.loud {
		s.violate("%s would ping someone or load an image: %.200s", c.Method, m)
	}
	return m, code
}

// Pings is the person whom an app's message mentions on purpose, if any.
func (m Message) Pings() string { return m.pingLine().Get("0.user_id").Str }

func (m Message) pingLine() gjson.Result {
	return gjson.GetBytes(m.Blocks, `#(type=="rich_text").elements.0.elements`)
}

// tally measures a message's blocks.
type tally struct {
	blocks, size, markdown, tables int
	invalid, loud                  bool
}

// require marks the blocks as invalid unless they keep a rule.
func (t *tally) require(kept bool) {
	if !kept {
		t.invalid = true
	}
}

func (t *tally) block(b gjson.Result) {
	t.blocks++
	switch b.Get("type").Str {
	case "section":
		fields := b.Get("fields").Array()
		t.require(len(fields) <= 10)
		if len(fields) == 0 || b.Get("text").Exists() {
			t.text(b.Get("text"))
		}
		for _, f := range fields {
			t.text(f)
			t.require(len(f.Get("text").Str) <= 2000)
		}
	case "divider":
	case "header":
		t.require(b.Get("text.type").Str == "plain_text" && len(b.Get("text.text").Str) <= 150)
	case "rich_text":
		t.require(b.Get("elements.#.elements.#.type").Raw == `[["user","text"]]`)
	case "context":
		elements := b.Get("elements").Array()
		t.require(len(elements) > 0 && len(elements) <= 10)
		for _, e := range elements {
			t.text(e)
		}
	case "actions":
		t.require(len(b.Get("elements").Array()) <= 25)
		for _, button := range b.Get("elements").Array() {
			t.require(len(button.Get("text.text").Str) <= 75 && len(button.Get("value").Str) <= 2000)
		}
	case "input":
		t.text(b.Get("label"))
		t.input(b.Get("element"))
	case "markdown":
		t.expand(b.Get("text").Str)
	default:
		t.invalid = true
	}
}

func (t *tally) input(element gjson.Result) {
	options := element.Get("options").Array()
	t.require(len(options) <= 100 && len(element.Get("initial_value").Str) <= 3000)
	if strings.HasSuffix(element.Get("type").Str, "select") {
		t.require(len(options) > 0)
	}
	for _, o := range options {
		t.require(len(o.Get("text.text").Str) <= 75 && len(o.Get("value").Str) <= 150)
	}
	for _, chosen := range slices.Concat(element.Get("initial_options").Array(), element.Get("initial_option").Array()) {
		t.require(slices.ContainsFunc(options, func(o gjson.Result) bool { return o.Raw == chosen.Raw }))
	}
}

func (t *tally) text(object gjson.Result) {
	text := object.Get("text").Str
	t.size += len(text)
	t.require(text != "" && len(text) <= 3000)
	if object.Get("type").Str != "plain_text" {
		t.loud = t.loud || livePing.MatchString(text) || plainPing.MatchString(text) && !object.Get("verbatim").Bool()
	}
}

// expand counts the blocks that Slack makes of Markdown. It reads by lines, on purpose unlike Parley.
func (t *tally) expand(text string) {
	t.size += len(text)
	t.markdown += len(text)
	t.require(text != "")
	t.loud = t.loud || livePing.MatchString(text)
	fence := ""
	rows := 0
	for line := range strings.SplitSeq(text, "\n") {
		mark := fenceLine.FindStringSubmatch(line)
		if !strings.HasPrefix(line, "|") {
			rows = 0
		}
		switch {
		case fence != "":
			if mark != nil && strings.HasPrefix(mark[1], fence) && mark[2] == "" {
				fence = ""
			}
			continue
		case mark != nil:
			fence = mark[1]
			t.blocks += 2
		case tableRule.MatchString(line):
			t.tables++
			t.blocks += 2
			rows = 1
			t.require(strings.Count(line, "|") <= 21)
		case rows > 0:
			rows++
			t.require(rows <= 100)
		case blockStart.MatchString(line):
			t.blocks += 2
			t.size += 100
		}
		t.loud = t.loud || image.MatchString(line)
	}
}
