package codex

import (
	"maps"
	"slices"
	"strings"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
)

// turn makes events of a running turn's notifications. It may span several of the program's turns.
type turn struct {
	emit func(runtime.Event)
	// thread is the agent's own.
	thread string
	// began is closed once id is known, or never will be.
	began chan struct{}
	// id is the program's newest turn, and resting is true once that has ended.
	id      string
	resting bool

	// messages counts the inputs that were read, and calls the agent's model calls that have ended.
	messages, calls int
	// unread counts the inputs of sendLater that are on their way, and questions those of askLater that are open.
	unread, questions int
	// open holds the ids of the tool calls that have not ended.
	open map[string]bool
	// stopping is set by an interrupt, and cutTools when a tool has run since.
	stopping, cutTools bool
	// changes holds the edits that have begun, by item.
	changes map[string][]change
	// subagents are by their threads.
	subagents map[string]*subagent

	// writing is the message that is arriving in pieces, and written its text so far.
	writing string
	written strings.Builder
	// remark is the newest message that is commentary.
	remark string
	// passages counts those of the model call under way.
	passages int
}

func newTurn(emit func(runtime.Event), thread string) *turn {
	return &turn{
		emit:      emit,
		thread:    thread,
		began:     make(chan struct{}),
		open:      map[string]bool{},
		changes:   map[string][]change{},
		subagents: map[string]*subagent{},
	}
}

func (t *turn) begin() {
	select {
	case <-t.began:
	default:
		close(t.began)
	}
}

// follow takes a notification about the agent's own work.
func (t *turn) follow(method string, n notification) {
	switch {
	case method == "item/started" && n.Item.Phase == commentary:
		t.remark = n.Item.ID
	case method == "item/agentMessage/delta":
		t.write(n.ItemID, n.Delta)
	case method == "item/completed" && n.Item.Type == "agentMessage":
		t.completeMessage(n.Item)
	case method == "error" && n.declined():
		t.retract(t.passages)
	case method == "error":
		t.failCall(n)
	case method == "item/started" && n.Item.Type == "userMessage":
		t.read(n.Item)
	case method == "turn/plan/updated":
		t.emit(n.todos())
	default:
		t.followTool(method, n, "")
	}
}

// declined reports whether an error says that the provider withdrew what the model call wrote.
func (n notification) declined() bool {
	filtered := strings.Contains(n.Error.Message+n.Error.AdditionalDetails, "content_filter")
	return filtered || n.Error.sorted().Cause == fault.Declined
}

func (t *turn) read(message item) {
	t.messages++
	if message.ClientID == laterNote || message.ClientID == laterSteer {
		t.unread--
	}
	if t.messages > 1 && message.ClientID != laterNote {
		t.emit(runtime.Steered{})
	}
}

// followTool takes a notification that may be about a tool call. parent is empty for the agent's own.
func (t *turn) followTool(method string, n notification, parent string) {
	i := n.Item
	tool, isTool := i.tool()
	delegates := i.Type == "subAgentActivity" && (i.Kind == "started" || i.Kind == "interacted")
	switch {
	case method == "item/started" && delegates && i.AgentThreadID != t.thread:
		t.delegate(i, parent)
	case method == "item/completed" && i.Type == "webSearch":
		t.showSearch(i, parent)
	case method == "item/started" && isTool:
		tool.Parent = parent
		t.changes[tool.ID] = i.Changes
		t.startTool(tool)
		if tool.Name == runtime.SleepTool {
			t.emit(runtime.Sleeping{ID: tool.ID, For: i.duration()})
		}
	case method == "item/completed" && isTool:
		for _, c := range i.Result.Content {
			i.AggregatedOutput += c.Text
		}
		failed := i.Status == "failed" || i.Status == "declined"
		t.endTool(runtime.ToolEnded{ID: tool.ID, Output: i.AggregatedOutput, Failed: failed})
	default:
		t.emit(runtime.Thinking{})
	}
}

// followEarlier takes a notification from an earlier turn of the program's, whose commands may run on.
func (t *turn) followEarlier(method string, n notification) {
	if method == "item/completed" && t.open[n.Item.ID] {
		t.followTool(method, n, "")
	}
}

func (t *turn) startTool(tool runtime.ToolStarted) {
	t.open[tool.ID] = true
	t.cutTools = t.stopping
	t.emit(tool)
}

func (t *turn) endTool(result runtime.ToolEnded) {
	if t.open[result.ID] {
		delete(t.open, result.ID)
		delete(t.changes, result.ID)
		t.emit(result)
	}
}

// endOpenTools is for a turn that is answered. The program leaves its commands running, and no later turn shows them.
func (t *turn) endOpenTools() {
	for _, a := range t.subagents {
		t.endTool(runtime.ToolEnded{ID: a.call})
	}
	for _, id := range slices.Sorted(maps.Keys(t.open)) {
		t.endTool(runtime.ToolEnded{ID: id, Output: "(still running when the turn ended)"})
	}
}

func (t *turn) completeMessage(message item) {
	if message.Phase == commentary && t.remark != message.ID {
		// The phase may come only with the message's end.
		if t.writing != "" && t.writing == message.ID {
			t.retract(1)
		}
		t.remark = message.ID
	}
	// A message may also arrive whole, or with more than its pieces had.
	if t.writing != message.ID {
		t.written.Reset()
	}
	if rest, ok := strings.CutPrefix(message.Text, t.written.String()); ok {
		t.write(message.ID, rest)
	}
	t.writing = ""
}

func (t *turn) retract(passages int) {
	if passages > 0 {
		t.emit(runtime.Retract{Passages: passages})
	}
	t.passages = max(t.passages-passages, 0)
	t.writing = ""
}

func (t *turn) write(message, text string) {
	if text == "" {
		return
	}
	opens := t.writing != message || message == ""
	if opens {
		t.writing = message
		t.passages++
		t.written.Reset()
	}
	t.written.WriteString(text)
	t.emit(runtime.Text{Text: text, Opens: opens, Remark: message != "" && message == t.remark})
}
