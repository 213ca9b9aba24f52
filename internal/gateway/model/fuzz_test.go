package model

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

var protocols = map[Protocol]screenRules{messages{}: messagesRules, responses{}: responsesRules}

func FuzzLIFE5AStreamPassesUnchangedAndCountsOnceHoweverItIsCut(f *testing.F) {
	f.Add(`data: {"type":"message_start","message":{"model":"m","usage":{"input_tokens":9,"cache_read_input_tokens":4}}}
data: {"type":"content_block_delta","delta":{"text":"hello"}}
data: {"type":"message_delta","usage":{"output_tokens":-2}}
data: {"type":"message_stop"}
`)
	f.Add("event: x\r\ndata:" + `{"type":"response.completed","response":{` +
		`"usage":{"input_tokens":3,"output_tokens":9e18,"input_tokens_details":{"cached_tokens":40}}}}` + "\r\n\r\n")
	f.Fuzz(func(t *testing.T, stream string) {
		for protocol := range protocols {
			var calls []Call
			report := func(c Call) { calls = append(calls, c) }
			byteByByte := iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(stream)))
			for _, r := range []io.Reader{strings.NewReader(stream), byteByByte} {
				m := &meter{protocol: protocol, call: Call{Status: http.StatusOK}, report: report}
				passed, _ := io.ReadAll(&watchedStream{ReadCloser: io.NopCloser(r), onEvent: m.event})
				if string(passed) != stream {
					t.Fatalf("the stream became %q", passed)
				}
				m.finish()
			}
			if len(calls) != 2 || !reflect.DeepEqual(calls[0], calls[1]) {
				t.Fatalf("whole and byte by byte, it counts as %+v", calls)
			}
			n := calls[0].Tokens.Plus(calls[0].Unreported)
			if min(n.Input, n.CacheRead, n.CacheWrite, n.Output) < 0 || n.Total() > 4*maxTokens {
				t.Fatalf("it counts as %+v", n)
			}
		}
	})
}

func FuzzSHOW8AnAllowanceCanBeLogged(f *testing.F) {
	f.Add("NaN", "1800000000")
	f.Add("0.25", "1800000000000")
	f.Fuzz(func(t *testing.T, used, reset string) {
		h := http.Header{
			"Anthropic-Ratelimit-Unified-5h-Utilization": {used},
			"Anthropic-Ratelimit-Unified-5h-Reset":       {reset},
			"X-Codex-Primary-Used-Percent":               {used},
			"X-Codex-Primary-Reset-At":                   {reset},
			"X-Codex-Primary-Window-Minutes":             {"300"},
		}
		for protocol := range protocols {
			if _, err := json.Marshal(protocol.allowances(h)); err != nil {
				t.Fatal(err)
			}
		}
	})
}
