package model

import (
	"bytes"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// meter finds out what one call used.
type meter struct {
	dialect dialect
	call    Call
	// tell is nil once it has been called, and for a call that is free.
	tell func(Call)
	// sent and streamed count the bytes of the request, and of the answer's pieces.
	sent, streamed int64
	// counted is set once the provider has given its figures.
	counted bool
}

func (m *meter) begin(resp *http.Response) {
	m.call.Status, m.call.Allowances = resp.StatusCode, m.dialect.allowances(resp.Header)
}

func (m *meter) finish() {
	if tell := m.tell; tell != nil {
		if m.tell = nil; !m.counted && m.call.Status/100 == 2 {
			m.guess()
		}
		tell(m.call)
	}
}

const (
	bytesPerToken = 4
	// maxGuess keeps pictures, whose bytes are many and tokens few, from counting for more than a full context.
	maxGuess = 250_000
)

// guess keeps a caller from getting answers for nothing by hanging up before their end.
func (m *meter) guess() {
	if t := m.call.Tokens; t.Total() == t.Output {
		m.call.Unreported.Input = min(m.sent/bytesPerToken, maxGuess)
	}
	m.call.Unreported.Output = max(m.streamed/bytesPerToken-m.call.Tokens.Output, 0)
}

func (m *meter) event(data []byte) {
	m.streamed += int64(len(gjson.GetBytes(data, "delta").Raw))
	if m.counted = m.counted || m.dialect.count(&m.call, data); m.counted {
		m.finish()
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
		if data, ok := bytes.CutPrefix(s.line, []byte("data:")); ok {
			s.meter.event(data)
		}
		s.line = s.line[:0]
	}
	return n, err
}
