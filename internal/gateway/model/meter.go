package model

import (
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
)

// meter finds out what one call used.
type meter struct {
	protocol Protocol
	call     Call
	// report is nil once it has been called, and for a call that is free.
	report func(Call)
	// sent is the size of the request, and streamed that of the answer's pieces, in bytes.
	sent, streamed int64
	// counted is true once the provider has given its figures.
	counted bool
	// isSearch is true if the call is a web search and nothing else.
	isSearch bool
}

// begin takes the response's status and headers.
func (m *meter) begin(resp *http.Response) {
	m.call.Status = resp.StatusCode
	m.call.Allowances = m.protocol.allowances(resp.Header)
}

// event takes one event of a stream.
func (m *meter) event(data []byte) {
	m.streamed += int64(len(gjson.GetBytes(data, "delta").Raw))
	m.streamed += chatPieceSize(data)
	m.call.Cause = cmp.Or(m.call.Cause, fault.OfAnswer(data))
	if !m.counted && m.protocol.count(&m.call, data) {
		m.counted = true
		m.finish()
	}
}

// whole takes a response that is not a stream.
func (m *meter) whole(body []byte) {
	if m.call.Status >= http.StatusBadRequest {
		m.call.Cause = fault.Of(m.call.Status, string(body))
	} else {
		m.call.Cause = fault.OfAnswer(body)
	}
	if m.isSearch && m.call.Status == http.StatusOK {
		m.call.Terms.Searches = 1
	}
	m.protocol.count(&m.call, body)
	// Some servers leave the figures out, which must not make a call free.
	m.counted = m.isSearch || m.call.Tokens.Total() > 0
	m.streamed = int64(len(body))
	m.finish()
}

// finish reports the call, unless it has been reported.
func (m *meter) finish() {
	report := m.report
	if report == nil {
		return
	}
	m.report = nil
	if !m.counted && m.call.Status/100 == 2 {
		m.guess()
	}
	if m.call.Unserved && m.streamed > 0 {
		// Nobody knows what the provider will bill, so its figures so far count as a guess does.
		m.call.BrokenOff = true
		m.call.Unreported = m.call.Unreported.Plus(m.call.Tokens)
		m.call.Tokens = event.Tokens{}
	}
	report(m.call)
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
