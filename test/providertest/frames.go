package providertest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"

	"github.com/tidwall/gjson"
)

// bedrockWriter turns the scripted model's answer into Bedrock's. Each write is one whole event, or one whole body.
type bedrockWriter struct {
	http.ResponseWriter
	failed bool
}

var errorTypes = map[int]string{
	http.StatusBadRequest:         "ValidationException",
	http.StatusForbidden:          "AccessDeniedException",
	http.StatusNotFound:           "ResourceNotFoundException",
	http.StatusTooManyRequests:    "ThrottlingException",
	http.StatusServiceUnavailable: "ServiceUnavailableException",
}

// statusOverloaded is Anthropic's own.
const statusOverloaded = 529

func (w *bedrockWriter) WriteHeader(status int) {
	if status == statusOverloaded {
		status = http.StatusServiceUnavailable
	}
	w.failed = status != http.StatusOK
	if w.failed {
		w.Header().Set("X-Amzn-Errortype", cmp.Or(errorTypes[status], "InternalServerException"))
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *bedrockWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *bedrockWriter) Write(p []byte) (int, error) {
	out := p
	switch {
	case w.failed:
		out = errorPayload(p)
	case w.Header().Get("Content-Type") == "text/event-stream":
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		_, data, _ := bytes.Cut(p, []byte("data: "))
		out = eventFrame(bytes.TrimSpace(data))
	}
	_, err := w.ResponseWriter.Write(out)
	return len(p), err
}

func errorPayload(anthropics []byte) []byte {
	return fmt.Appendf(nil, `{"message":%s}`, gjson.GetBytes(anthropics, "error.message").Raw)
}

var exceptions = map[string]string{
	"overloaded_error":      "serviceUnavailableException",
	"rate_limit_error":      "throttlingException",
	"invalid_request_error": "validationException",
}

// eventFrame puts one of Anthropic's events in the form of Bedrock's stream.
func eventFrame(event []byte) []byte {
	if gjson.GetBytes(event, "type").Str == "error" {
		exception := cmp.Or(exceptions[gjson.GetBytes(event, "error.type").Str], "internalServerException")
		return frame("exception", exception, errorPayload(event))
	}
	return frame("event", "chunk", fmt.Appendf(nil, `{"bytes":%q,"p":"abcd"}`, base64.StdEncoding.EncodeToString(event)))
}

// frame writes one message of AWS's event stream, with none of AWS's code.
func frame(messageType, name string, payload []byte) []byte {
	const stringType = 7
	var headers []byte
	for _, h := range [][2]string{
		{":" + messageType + "-type", name}, {":content-type", "application/json"}, {":message-type", messageType},
	} {
		headers = append(headers, byte(len(h[0])))
		headers = append(headers, h[0]...)
		headers = append(headers, stringType)
		headers = binary.BigEndian.AppendUint16(headers, uint16(len(h[1])))
		headers = append(headers, h[1]...)
	}
	// Two lengths and two checksums take 16 bytes.
	out := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	out = binary.BigEndian.AppendUint32(out, uint32(len(headers)))
	out = binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
	out = append(out, headers...)
	out = append(out, payload...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}
