package claude

import "parley/internal/runtime"

// turn makes events of a running turn's lines.
type turn struct {
	emit func(runtime.Event)
	// open holds the messages that were sent and not yet consumed, with true for a steer that is unread.
	open map[string]bool
	// done is how the turn ends if nothing more comes.
	done runtime.Done
	// errorName is what the program calls the agent's own last failure, which its result does not say.
	errorName string

	// stopping is set by an interrupt.
	stopping   bool
	background background
	// paused is set from a result until the agent goes on. muted is set while it replies to a reminder.
	paused, muted bool
	// unshown holds the ids of the open calls that were not reported.
	unshown map[string]bool

	// streamed is the model call whose text arrives in pieces.
	streamed string
	// passages counts that call's passages, and unsettled those that are lost if it does not finish.
	passages, unsettled int
	inPassage           bool

	// call is the model call under way, and model that of the last one.
	call  *runtime.ModelCall
	model string
	// counted holds the calls' ids.
	counted map[string]bool
}

func newTurn(emit func(runtime.Event)) *turn {
	return &turn{
		emit:       emit,
		open:       map[string]bool{},
		done:       runtime.Done{Interrupted: true},
		background: background{calls: map[string]taskCall{}, reminded: map[string]bool{}},
		unshown:    map[string]bool{},
		counted:    map[string]bool{},
	}
}

func (t *turn) follow(l line) {
	if l.Type == "assistant" {
		t.countWhole(l.Message)
	}
	if l.Type == "assistant" && l.Parent == "" {
		t.errorName = l.Error
	}
	switch {
	case l.Type == "tool_progress", l.Event.Type == "ping":
	case l.Type == "user":
		t.endTools(l)
	case l.Type == "assistant" && l.Parent != "":
		t.emit(runtime.Thinking{})
		for _, b := range l.Message.Content {
			t.startTool(b, l.Parent)
		}
	case l.Type == "system" && l.Subtype == "api_retry":
		t.retry(l)
	case l.Parent != "", l.Type == "system":
		t.emit(runtime.Thinking{})
	case l.Type == "stream_event":
		t.count(l.Event)
		t.stream(l.Event)
	case l.Type == "assistant" && l.Message.Model != synthetic:
		t.assistant(l.Message)
	case l.Type == "assistant" && l.Error != "":
		t.dropCall()
	}
}

func (t *turn) startTool(b block, parent string) {
	switch {
	case b.Type != "tool_use":
	case unshown[b.Name]:
		t.unshown[b.ID] = true
	case parent == "":
		// An agent that takes up other work has more to say.
		t.muted = false
		t.emit(b.started(""))
	default:
		t.emit(b.started(parent))
	}
}

func (t *turn) endTools(l line) {
	for _, b := range l.Message.Content {
		switch {
		case b.Type != "tool_result":
		case t.unshown[b.ToolUseID]:
			delete(t.unshown, b.ToolUseID)
		case !t.background.runsOn(b.ToolUseID):
			result := b.ended()
			result.Edits = l.ToolResult.edits()
			t.emit(result)
		}
	}
	if l.ToolResult.Todos != nil && l.Parent == "" {
		t.emit(l.ToolResult.todos())
	}
}

// beginMessage takes the start of one of the agent's own model calls.
func (t *turn) beginMessage(id string) {
	t.retract()
	t.streamed = id
	t.passages = 0
	t.inPassage = false
	if t.background.finished {
		t.muted = false
	}
	t.background.unheard, t.background.finished = false, false
	if t.paused && !t.muted && t.background.used {
		t.paused = false
		t.emit(runtime.Woken{})
	}
}

func (t *turn) stream(e streamEvent) {
	switch {
	case e.Type == "message_start":
		t.beginMessage(e.Message.ID)
	case e.Type == "content_block_start":
		t.inPassage = false
	case e.Delta.Text != "" && !t.muted:
		if !t.inPassage {
			t.passages++
			t.unsettled++
		}
		t.emit(runtime.Text{Text: e.Delta.Text, Opens: !t.inPassage})
		t.inPassage = true
	case e.Delta.StopReason == refused:
		t.unsettled = t.passages
		t.retract()
	case e.Delta.StopReason != "":
		t.unsettled = 0
	default:
		t.emit(runtime.Thinking{})
	}
}

// assistant takes a finished block. Its text is news only when the call was made again without streaming.
func (t *turn) assistant(m message) {
	for _, b := range m.Content {
		if m.ID != t.streamed {
			t.retract()
			if b.Text != "" && !t.muted && m.StopReason != refused {
				t.emit(runtime.Text{Text: b.Text, Opens: true})
			}
		}
		if b.Type == "tool_use" {
			t.unsettled = 0
		}
		t.startTool(b, "")
	}
}

func (t *turn) retract() {
	if t.unsettled > 0 {
		t.emit(runtime.Retract{Passages: t.unsettled})
		t.passages -= t.unsettled
		t.unsettled = 0
		t.inPassage = false
	}
}
