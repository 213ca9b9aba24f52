package claude

import (
	"testing"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/test/runtimetest"
)

// These lines are written from the protocol's types.
const (
	allowance = `{"type":"rate_limit_event",` +
		`"rate_limit_info":{"unifiedWindows":{"five_hour":{"utilization":0.04,"resetsAt":1798773371}}}}` + "\n"
	streamed = `{"type":"stream_event","event":{"type":"message_start","message":{"id":"a","model":"m"}}}
{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"He"}}}
{"type":"assistant","message":{"id":"a","model":"m","content":[{"type":"tool_use","name":"Agent"}]}}
{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"tool_use"}}}
`
	subagent = `{"type":"assistant","parent_tool_use_id":"t",` +
		`"message":{"id":"b","model":"m","usage":{"input_tokens":7}}}` + "\n"
	result = `{"type":"result","user_message_uuids":["prompt"]}` + "\n"
)

// replay runs a turn in a session whose last line before it was earlier.
func replay(t *testing.T, earlier, output string) []runtime.Event {
	return runtimetest.Replay(t, output, func(p *stdio.Program) stdio.Handler {
		s := &session{Program: p}
		s.Line([]byte(earlier))
		if err := s.Prompt(t.Context(), runtime.Prompt{}); err != nil {
			t.Fatal(err)
		}
		s.turn.open = map[string]bool{"prompt": false}
		return s
	})
}

func TestSHOW8AnAllowanceThatIsNotRepeatedStillShows(t *testing.T) {
	if got := runtimetest.Only[runtime.Allowances](replay(t, allowance, result)); len(got) != 1 || got[0][0].Used != 0.04 {
		t.Errorf("got %+v", got)
	}
}

func TestSHOW9ASubagentsCallCountsOnce(t *testing.T) {
	got := runtimetest.Only[runtime.ModelCall](replay(t, "", streamed+subagent+subagent+result))
	if len(got) != 2 || got[1].Tokens.Input != 7 {
		t.Errorf("got %+v", got)
	}
}
