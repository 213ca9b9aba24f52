package fault

import "testing"

func FuzzFAULT1AnyErrorHasACauseAndNoRefusedKeyIsWaitedFor(f *testing.F) {
	f.Add(uint16(0), `[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED"}}]`)
	f.Add(uint16(401), `{"type":"error","error":{"type":"overloaded_error"}}`)
	f.Add(uint16(200), `{"type":"response.completed","response":{"output":[{"content":[{"type":"refusal"}]}]}}`)
	f.Fuzz(func(t *testing.T, status uint16, body string) {
		cause := Of(int(status), body)
		if cause == None || (status == 401 || status == 403) && cause.Passes() {
			t.Errorf("its cause is %q", cause)
		}
		quoted := `{"type":"content_block_delta","delta":` + body + `}`
		if cause := OfAnswer([]byte(quoted)); cause != None {
			t.Errorf("what a model writes ends its answer as %q", cause)
		}
		if OfAnswer([]byte(`{"type":"error","error":`+body+`}`)) == None {
			t.Error("an error in a stream has no cause")
		}
	})
}
