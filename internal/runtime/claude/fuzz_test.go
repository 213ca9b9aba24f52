package claude

import (
	"strings"
	"testing"
)

func FuzzTURN10AnyOutputIsOneSoundTurn(f *testing.F) {
	const text = `{"type":"stream_event","event":{"delta":{"text":"a"}}}` + "\n"
	f.Add(allowance + streamed + subagent + result + streamed)
	f.Add(strings.Replace(allowance, "371", "371000", 1) + result)
	f.Add(text + `{"type":"system","subtype":"api_retry"}` + "\n" + text)
	f.Add(`{"type":"control_request","request":{"subtype":"can_use_tool","tool_name":"AskUserQuestion",` +
		`"input":{"questions":[{"question":"q"}]}}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"x"}]}}
{"type":"command_lifecycle","command_uuid":"prompt","state":"cancelled"}`)
	f.Fuzz(func(t *testing.T, output string) { replay(t, "", output) })
}
