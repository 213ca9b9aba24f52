package acp

import (
	"testing"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
	"parley/test/runtimetest"
)

func FuzzTURN10AnyOutputIsOneSoundTurn(f *testing.F) {
	const turn = `{"method":"session/update","params":{"sessionId":"S","update":{"sessionUpdate":"agent_message_chunk","content":{"text":"a"}}}}
{"method":"session/update","params":{"sessionId":"S","update":{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","rawInput":{"command":"ls"}}}}
{"id":0,"method":"session/request_permission","params":{"toolCall":{"toolCallId":"c"},"options":[{"kind":"reject_once"}]}}
{"id":1,"result":{"stopReason":"end_turn"}}
`
	f.Add(turn + turn)
	f.Fuzz(func(t *testing.T, output string) {
		runtimetest.Replay(t, output, func(p *stdio.Program) stdio.Handler {
			s := &session{rpc: rpc{Program: p}, id: "S"}
			if err := s.Prompt(t.Context(), runtime.Prompt{}); err != nil {
				t.Fatal(err)
			}
			return s
		})
	})
}
