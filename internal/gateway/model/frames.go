package model

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
)

// watchFrames is Protocol.watch for AWS's binary event stream.
func watchFrames(resp *http.Response, onEvent func(data []byte)) bool {
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/vnd.amazon.eventstream") {
		return false
	}
	resp.Body = &watchedFrames{ReadCloser: resp.Body, decoder: eventstream.NewDecoder(), onEvent: onEvent}
	return true
}

// watchedFrames passes each frame on unchanged, once its event has been seen.
type watchedFrames struct {
	io.ReadCloser
	decoder *eventstream.Decoder
	onEvent func(data []byte)
	// unread is what the caller has yet to read of the last frame.
	unread bytes.Buffer
	err    error
}

func (f *watchedFrames) Read(p []byte) (int, error) {
	if f.err == nil && f.unread.Len() == 0 {
		f.err = f.next()
	}
	if f.err != nil {
		return 0, f.err
	}
	return f.unread.Read(p)
}

func (f *watchedFrames) next() error {
	frame, err := f.decoder.Decode(io.TeeReader(io.LimitReader(f.ReadCloser, maxResponse), &f.unread), nil)
	if errors.Is(err, io.EOF) && f.unread.Len() > 0 {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	data, err := eventOf(frame)
	if err != nil {
		return err
	}
	f.onEvent(data)
	return nil
}

// exceptionKinds gives Anthropic's word for each of Bedrock's exceptions that is no failure of the server's.
var exceptionKinds = map[string]string{
	"throttlingException":         "rate_limit_error",
	"serviceUnavailableException": "overloaded_error",
	"validationException":         "invalid_request_error",
}

// eventOf returns a frame as one of Anthropic's events.
func eventOf(frame eventstream.Message) ([]byte, error) {
	header := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	if header(eventstream.MessageTypeHeader) != eventstream.EventMessageType {
		kind := cmp.Or(exceptionKinds[header(eventstream.ExceptionTypeHeader)], "api_error")
		message := cmp.Or(gjson.GetBytes(frame.Payload, "message").Str, header(eventstream.ErrorMessageHeader))
		return errorBody(kind, message), nil
	}
	data, err := base64.StdEncoding.DecodeString(gjson.GetBytes(frame.Payload, "bytes").Str)
	if err != nil {
		return nil, fmt.Errorf("read an event of Bedrock's: %w", err)
	}
	return data, nil
}
