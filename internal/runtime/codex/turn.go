package codex

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/runtime"
)

// turn makes events of a running turn's notifications.
type turn struct {
	emit func(runtime.Event)
	// began is closed once id is known, or never will be.
	began chan struct{}
	id    string

	// messages counts the inputs that were read, and tools the calls that are open.
	messages, tools int
	// stopping is set by an interrupt, and cutTools when a tool has run since.
	stopping, cutTools bool
	// changes holds the edits that have begun, by item.
	changes map[string][]change

	// writing is the message that is arriving in pieces, and written its text so far.
	writing string
	written strings.Builder
}

func (t *turn) begin() {
	select {
	case <-t.began:
	default:
		close(t.began)
	}
}

func (t *turn) follow(method string, n notification) {
	tool, isTool := n.Item.tool()
	switch {
	case method == "item/agentMessage/delta":
		t.write(n.ItemID, n.Delta)
	case method == "item/completed" && n.Item.Type == "agentMessage":
		t.completeMessage(n.Item)
	case method == "error" && n.WillRetry && t.writing != "":
		t.emit(runtime.Retract{Passages: 1})
		t.writing = ""
	case method == "item/started" && n.Item.Type == "userMessage":
		t.messages++
		if t.messages > 1 {
			t.emit(runtime.Steered{})
		}
	case method == "item/started" && isTool:
		t.tools++
		t.cutTools = t.stopping
		t.changes[tool.ID] = n.Item.Changes
		t.emit(tool)
	case method == "item/completed" && isTool:
		t.tools--
		delete(t.changes, tool.ID)
		for _, c := range n.Item.Result.Content {
			n.Item.AggregatedOutput += c.Text
		}
		failed := n.Item.Status == "failed" || n.Item.Status == "declined"
		t.emit(runtime.ToolEnded{ID: tool.ID, Output: n.Item.AggregatedOutput, Failed: failed})
	default:
		t.emit(runtime.Thinking{})
	}
}

func (t *turn) completeMessage(message item) {
	// A message may also arrive whole, or with more than its pieces had.
	if t.writing != message.ID {
		t.written.Reset()
	}
	if rest, ok := strings.CutPrefix(message.Text, t.written.String()); ok {
		t.write(message.ID, rest)
	}
	for _, q := range gjson.ParseBytes(message.Questions).Array() {
		if title := q.Get("title").Str; !strings.Contains(message.Text, title) {
			t.write(message.ID, "\n\n"+title)
		}
		for _, o := range q.Get("options").Array() {
			t.write(message.ID, "\n- "+cmp.Or(o.Str, o.Get("label").Str))
		}
	}
	t.writing = ""
}

func (t *turn) write(message, text string) {
	if text == "" {
		return
	}
	opens := t.writing != message || message == ""
	if opens {
		t.writing = message
		t.written.Reset()
	}
	t.written.WriteString(text)
	t.emit(runtime.Text{Text: text, Opens: opens})
}
