package model

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// serverSentEvents is the part of a protocol that streams its responses as server-sent events.
type serverSentEvents struct{}

func (serverSentEvents) watch(resp *http.Response, onEvent func(data []byte)) bool {
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return false
	}
	resp.Body = &watchedStream{ReadCloser: resp.Body, onEvent: onEvent}
	return true
}

// watchedStream reads server-sent events as they pass, and changes nothing.
type watchedStream struct {
	io.ReadCloser
	onEvent func(data []byte)
	line    []byte
}

func (s *watchedStream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	for piece := range bytes.Lines(p[:n]) {
		if len(s.line) < maxResponse {
			s.line = append(s.line, piece...)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		if data, ok := bytes.CutPrefix(s.line, []byte("data:")); ok {
			s.onEvent(data)
		}
		s.line = s.line[:0]
	}
	return n, err
}
