package claude

import (
	"parley/internal/domain/event"
	"parley/internal/runtime"
)

type usage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

type window struct {
	Utilization float64
	ResetsAt    int64
}

type rateLimit struct {
	Windows map[string]window `json:"unifiedWindows"`
}

func (r rateLimit) allowed() (all runtime.Allowances) {
	for name, minutes := range map[string]int{"five_hour": 5 * 60, "seven_day": 7 * 24 * 60} {
		if w, ok := r.Windows[name]; ok {
			all = all.With(minutes, w.Utilization, w.ResetsAt)
		}
	}
	return all
}

// count follows a model call's usage, which is final at its end.
func (t *turn) count(e streamEvent) {
	switch e.Type {
	case "message_start":
		t.endCall()
		t.counted[e.Message.ID] = true
		t.call = &runtime.ModelCall{Model: e.Message.Model, Tokens: event.Tokens(e.Message.Usage)}
	case "message_delta":
		if t.call != nil {
			t.call.Tokens.Output = e.Usage.Output
		}
		t.endCall()
	}
}

// countWhole reports a call that was not streamed, such as a subagent's. It has a line for each of its blocks.
func (t *turn) countWhole(m message) {
	if m.Model != synthetic && !t.counted[m.ID] {
		t.counted[m.ID] = true
		t.emit(runtime.ModelCall{Model: m.Model, Tokens: event.Tokens(m.Usage)})
	}
}

func (t *turn) endCall() {
	if t.call != nil {
		t.emit(*t.call)
		t.model = t.call.Model
		t.call = nil
	}
}
