package slacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

const (
	streamLasts = 5 * time.Minute
	maxStream   = 11_000
)

// stream is the state of a message that began as a stream.
type stream struct {
	chunked bool
	// until is when it closes by itself. refusal is what it answers with once it has been closed.
	until   time.Time
	refusal string
	pieces  []piece
}

// piece is a block of a stream: a run of text, or a task card.
type piece struct {
	Type   string `json:"type"`
	Text   string `json:"text,omitempty"`
	TaskID string `json:"task_id,omitempty"`
	Title  string `json:"title,omitempty"`
	Status string `json:"status,omitempty"`
}

// Streaming reports whether it is an open stream.
func (m Message) Streaming() bool { return m.stream.refusal == "" && time.Now().Before(m.stream.until) }

// card is the title of the task card that follows a stream's opening text.
func (m Message) card() gjson.Result { return gjson.GetBytes(m.Blocks, "1.title") }

func startStream(s *Slack, c Call) (string, string) {
	m := Message{Channel: c.Args.Get("channel"), ThreadTS: c.Args.Get("thread_ts"), User: c.app.User, BotID: c.app.Bot}
	m.stream = stream{chunked: c.Args.Has("chunks"), until: c.At.Add(streamLasts)}
	switch {
	case s.find(m.Channel, m.ThreadTS) == nil:
		return "", "invalid_thread_ts"
	case !isDM(m.Channel) && people[c.Args.Get("recipient_user_id")] == "":
		return "", s.wrong(c, "missing_recipient_user_id")
	case !isDM(m.Channel) && c.Args.Get("recipient_team_id") == "":
		return "", s.wrong(c, "missing_recipient_team_id")
	case !isDM(m.Channel) && c.app.OrgWide && c.Args.Get("recipient_team_id") != teamOf(c.Args.Get("recipient_user_id")):
		return "", s.wrong(c, "team_not_found")
	}
	if code := s.extend(&m, c); code != "" {
		return "", s.wrong(c, code)
	}
	m = s.add(m)
	c.app.statuses[m.ThreadTS] = threadStatus{text: "processing", expires: c.At.Add(time.Hour), session: true}
	s.shown(m)
	s.announce(m)
	return fmt.Sprintf(`"channel":%q,"ts":%q`, m.Channel, m.TS), ""
}

// continueStream appends or stops.
func continueStream(s *Slack, c Call) (string, string) {
	m := s.find(c.Args.Get("channel"), c.Args.Get("ts"))
	switch {
	case m == nil:
		return "", "message_not_found"
	case m.BotID != c.app.Bot:
		return "", s.wrong(c, "message_not_owned_by_app")
	case !m.Streaming():
		return "", cmp.Or(m.stream.refusal, "message_not_in_streaming_state")
	}
	next := *m
	if code := s.extend(&next, c); code != "" {
		return "", s.wrong(c, code)
	}
	if c.Method == "chat.stopStream" {
		next.stream.refusal = "message_not_in_streaming_state"
		next.Metadata = json.RawMessage(c.Args.Get("metadata"))
		delete(c.app.statuses, m.ThreadTS)
	}
	next.Earlier = append(m.Earlier, *m)
	next.At = c.At
	*m = next
	s.shown(*m)
	s.changed(*m, m.Earlier[len(m.Earlier)-1])
	if c.Method == "chat.stopStream" {
		return withMessage(*m), ""
	}
	return fmt.Sprintf(`"channel":%q,"ts":%q`, m.Channel, m.TS), ""
}

func (s *Slack) wrong(c Call, code string) string {
	s.violate("%s: %s: %.200s", c.Method, code, c.Args.Encode())
	return code
}

// extend adds a call's content. Text is judged whole, since a ping can span two calls.
func (s *Slack) extend(m *Message, c Call) (code string) {
	chunked, plain := c.Args.Has("chunks"), c.Args.Has("markdown_text")
	chunks := gjson.Parse(c.Args.Get("chunks"))
	switch {
	case chunked && plain:
		return "cannot_provide_both_markdown_text_and_chunks"
	case (chunked || plain) && chunked != m.stream.chunked:
		return "streaming_mode_mismatch"
	case chunked && !chunks.IsArray():
		return "invalid_chunks"
	}
	m.stream.pieces = slices.Clone(m.stream.pieces)
	m.stream.write(c.Args.Get("markdown_text"))
	for _, chunk := range chunks.Array() {
		if !m.stream.take(chunk) {
			return "invalid_chunks"
		}
	}
	var t tally
	m.Text = ""
	for _, p := range m.stream.pieces {
		m.Text += p.Text
		t.expand(p.Text + p.Title)
		t.loud = t.loud || plainPing.MatchString(p.Title)
	}
	m.Blocks, _ = json.Marshal(m.stream.pieces)
	if t.loud {
		s.violate("%s would ping someone or load an image: %.200s", c.Method, *m)
	}
	if t.markdown > maxStream {
		return "msg_too_long"
	}
	return ""
}

func (st *stream) take(chunk gjson.Result) (valid bool) {
	switch chunk.Get("type").Str {
	case "markdown_text":
		st.write(chunk.Get("text").Str)
		return chunk.Get("text").Str != ""
	case "task_update":
		card := piece{
			Type: "task_card", TaskID: chunk.Get("id").Str, Title: chunk.Get("title").Str, Status: chunk.Get("status").Str,
		}
		if i := slices.IndexFunc(st.pieces, func(p piece) bool { return p.TaskID == card.TaskID }); i >= 0 {
			st.pieces[i] = card
		} else {
			st.pieces = append(st.pieces, card)
		}
		return card.TaskID != "" && card.Title != "" && utf8.RuneCountInString(card.Title) <= 256 &&
			slices.Contains(strings.Fields("pending in_progress complete error"), card.Status)
	default:
		return false
	}
}

func (st *stream) write(text string) {
	if last := len(st.pieces) - 1; last >= 0 && st.pieces[last].Type == "markdown" {
		st.pieces[last].Text += text
	} else if text != "" {
		st.pieces = append(st.pieces, piece{Type: "markdown", Text: text})
	}
}

// haltStreams ends the app's streams in a thread, as its stop button does. The session stays as it is.
func (a *App) haltStreams(in Message) {
	for _, m := range a.slack.messages[in.Channel] {
		if m.ThreadTS == in.Thread() && m.BotID == a.Bot && m.Streaming() {
			m.stream.refusal = "stopped_by_user"
		}
	}
}
