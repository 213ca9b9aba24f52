package acp

import "testing"

func FuzzTURN10AnyOutputIsOneSoundTurn(f *testing.F) {
	turn := says("a") +
		update(`{"sessionUpdate":"tool_call","toolCallId":"c","kind":"execute","rawInput":{"command":"ls"}}`) +
		`{"id":0,"method":"session/request_permission",` +
		`"params":{"toolCall":{"toolCallId":"c"},"options":[{"kind":"reject_once"}]}}` + "\n" +
		update(`{"sessionUpdate":"tool_call_update","toolCallId":"c","status":"failed","content":[{"type":"diff"}]}`) +
		endOfTurn
	f.Add(turn + turn)
	f.Fuzz(func(t *testing.T, output string) { replay(t, output) })
}
