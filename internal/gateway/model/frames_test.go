package model

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/aws/smithy-go/eventstream"
	"pgregory.net/rapid"
)

func encodeFrame(t rapid.TB, payload string, headers ...string) []byte {
	message := eventstream.Message{Payload: []byte(payload)}
	for pair := range slices.Chunk(headers, 2) {
		message.Headers.Set(pair[0], eventstream.StringValue(pair[1]))
	}
	var out bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&out, message); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func readFrames(stream []byte) (passed []byte, events []string, err error) {
	resp := &http.Response{
		Header: http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}},
		Body:   io.NopCloser(iotest.HalfReader(bytes.NewReader(stream))),
	}
	watchFrames(resp, func(data []byte) { events = append(events, string(data)) })
	passed, err = io.ReadAll(iotest.OneByteReader(resp.Body))
	return passed, events, err
}

func TestCLOUD7BedrocksStreamPassesUnchangedUpToItsFirstBadFrame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOfN(rapid.String(), 1, 5).Draw(t, "events")
		var whole, last []byte
		for _, e := range events {
			payload := fmt.Sprintf(`{"bytes":%q}`, base64.StdEncoding.EncodeToString([]byte(e)))
			last = encodeFrame(t, payload, ":message-type", "event", ":event-type", "chunk")
			whole = append(whole, last...)
		}
		passed, seen, err := readFrames(whole)
		if !bytes.Equal(passed, whole) || !slices.Equal(seen, events) || err != nil {
			t.Fatalf("saw %q, and %v", seen, err)
		}

		good := len(whole) - len(last)
		at := rapid.IntRange(good+1, len(whole)-1).Draw(t, "at")
		damaged := slices.Clone(whole)
		damaged[at] ^= 0x80
		for _, stream := range [][]byte{whole[:at], damaged} {
			passed, seen, err = readFrames(stream)
			if len(passed) != good || len(seen) != len(events)-1 || err == nil || errors.Is(err, io.EOF) {
				t.Fatalf("of a bad stream, %d bytes passed with %q, and %v", len(passed), seen, err)
			}
		}
	})
}

func TestCLOUD7BedrocksExceptionIsReadAsAnError(t *testing.T) {
	frame := encodeFrame(t, `{"message":"Slow down."}`,
		":message-type", "exception", ":exception-type", "throttlingException")
	_, seen, err := readFrames(frame)
	want := []string{`{"type":"error","error":{"type":"rate_limit_error","message":"Slow down."}}`}
	if !slices.Equal(seen, want) || err != nil {
		t.Errorf("saw %q, and %v", seen, err)
	}
}
