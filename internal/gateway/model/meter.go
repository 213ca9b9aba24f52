package model

import (
	"bytes"
	"io"
	"net/http"
)

// meter finds out what one call used.
type meter struct {
	dialect dialect
	call    Call
	// tell is nil once it has been called, and for a call that is free.
	tell func(Call)
}

func (m *meter) begin(resp *http.Response) {
	m.call.Status, m.call.Allowances = resp.StatusCode, m.dialect.allowances(resp.Header)
}

func (m *meter) finish() {
	if tell := m.tell; tell != nil {
		m.tell = nil
		tell(m.call)
	}
}

// meteredStream reads server-sent events as they pass.
type meteredStream struct {
	io.ReadCloser
	meter *meter
	line  []byte
}

func (s *meteredStream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	for piece := range bytes.Lines(p[:n]) {
		if len(s.line) < maxWhole {
			s.line = append(s.line, piece...)
		}
		if piece[len(piece)-1] != '\n' {
			break
		}
		if data, ok := bytes.CutPrefix(s.line, []byte("data:")); ok && s.meter.dialect.count(&s.meter.call, data) {
			s.meter.finish()
		}
		s.line = s.line[:0]
	}
	return n, err
}
