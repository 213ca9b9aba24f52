package codex

import "testing"

func FuzzTURN10AnyOutputIsOneSoundTurn(f *testing.F) {
	f.Add(true, subagentsEdit+cutCommand+cutCommand)
	f.Add(false, `{"method":"item/agentMessage/delta","params":{"threadId":"T","turnId":"U","delta":"a"}}
{"method":"item/agentMessage/delta","params":{"threadId":"T","turnId":"U","itemId":"m","delta":"b"}}
{"method":"error","params":{"threadId":"T","turnId":"U","willRetry":true}}
{"method":"item/completed","params":{"threadId":"T","turnId":"U","item":{"type":"agentMessage",`+
		`"id":"m","text":"bc","questions":[{"title":"q","options":["o"]}]}}}
{"id":1,"method":"item/tool/requestUserInput","params":{"questions":[{"id":"q"}]}}
{"method":"account/rateLimits/updated",`+
		`"params":{"rateLimits":{"primary":{"windowDurationMins":300,"resetsAt":1798773466000}}}}
{"method":"turn/completed","params":{"threadId":"T","turn":{"error":{"codexErrorInfo":{"x":{"httpStatusCode":401}}}}}}`)
	f.Fuzz(func(t *testing.T, interrupted bool, output string) { replay(t, interrupted, output) })
}
