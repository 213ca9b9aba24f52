package model

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/aws/smithy-go/eventstream"
)

func FuzzBedrocksFramesPassUnchangedOrFail(f *testing.F) {
	var frame bytes.Buffer
	message := eventstream.Message{Payload: []byte(`{"bytes":"e30="}`)}
	message.Headers.Set(":message-type", eventstream.StringValue("event"))
	if err := eventstream.NewEncoder().Encode(&frame, message); err != nil {
		f.Fatal(err)
	}
	f.Add(bytes.Repeat(frame.Bytes(), 2))
	f.Add(frame.Bytes()[:20])
	f.Fuzz(func(t *testing.T, stream []byte) {
		resp := &http.Response{
			Header: http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}},
			Body:   io.NopCloser(bytes.NewReader(stream)),
		}
		events := 0
		watchFrames(resp, func([]byte) { events++ })
		passed, err := io.ReadAll(resp.Body)
		if !bytes.HasPrefix(stream, passed) || err == nil && len(passed) < len(stream) || len(passed) > 0 && events == 0 {
			t.Errorf("%d of %d bytes passed, with %d events: %v", len(passed), len(stream), events, err)
		}
	})
}
