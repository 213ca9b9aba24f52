package claude

import "parley/internal/runtime"

// turn makes events of a running turn's lines.
type turn struct {
	emit func(runtime.Event)
	// open holds the messages that were sent and not yet consumed, with true for a steer that is unread.
	open map[string]bool
	// done is how the turn ends if nothing more comes.
	done runtime.Done
	// signedOut is set when the program found no login, which its result does not say.
	signedOut bool

	// streamed is the model call whose text arrives in pieces.
	streamed string
	// unsettled counts that call's passages until it has finished.
	unsettled int
	inPassage bool

	// call is the model call under way, and model that of the last one.
	call  *runtime.ModelCall
	model string
	// counted holds the calls' ids.
	counted map[string]bool
}

func (t *turn) follow(l line) {
	if l.Type == "assistant" {
		t.countWhole(l.Message)
		t.signedOut = l.Error == "authentication_failed"
	}
	switch {
	case l.Type == "tool_progress", l.Event.Type == "ping":
	case l.Parent != "", l.Type == "system" && l.Subtype != "api_retry":
		t.emit(runtime.Thinking{})
	case l.Type == "system":
		t.retract()
	case l.Type == "stream_event":
		t.count(l.Event)
		t.stream(l.Event)
	case l.Type == "assistant" && l.Message.Model != synthetic:
		t.assistant(l.Message)
	case l.Type == "user":
		for _, b := range l.Message.Content {
			if b.Type == "tool_result" {
				t.emit(b.ended())
			}
		}
	}
}

func (t *turn) stream(e streamEvent) {
	switch {
	case e.Type == "message_start":
		t.retract()
		t.streamed = e.Message.ID
		t.inPassage = false
	case e.Type == "content_block_start":
		t.inPassage = false
	case e.Delta.Text != "":
		if !t.inPassage {
			t.unsettled++
		}
		t.emit(runtime.Text{Text: e.Delta.Text, Opens: !t.inPassage})
		t.inPassage = true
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
			if b.Text != "" {
				t.emit(runtime.Text{Text: b.Text, Opens: true})
			}
		}
		if b.Type == "tool_use" {
			t.unsettled = 0
			t.emit(b.started())
		}
	}
}

func (t *turn) retract() {
	if t.unsettled > 0 {
		t.emit(runtime.Retract{Passages: t.unsettled})
		t.unsettled = 0
		t.inPassage = false
	}
}
