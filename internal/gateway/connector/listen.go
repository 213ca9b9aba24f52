package connector

import (
	"bufio"
	"io"
	"net/http"
	"sync"
	"time"
)

// listener keeps up the stream on which a streamable server speaks unasked. Servers and proxies stall and cut that
// stream, and the SDK would then hold up or end the whole session. So the SDK gets a stream that never does either.
type listener struct{ signer }

const (
	// openWithin is how long a new session waits for the stream, so as not to miss the server's first words.
	openWithin = time.Second
	// reopenAfter is the least time between two openings of the stream.
	reopenAfter = 10 * time.Second
)

func (l listener) RoundTrip(r *http.Request) (*http.Response, error) {
	resumesAnAnswer := r.Header.Get("Last-Event-ID") != ""
	if r.Method != http.MethodGet || resumesAnAnswer {
		return l.signer.RoundTrip(r)
	}
	events, to := io.Pipe()
	tried := make(chan struct{})
	l.session.tasks.Go(func() {
		defer to.Close()
		l.keepUp(r, to, sync.OnceFunc(func() { close(tried) }))
	})
	select {
	case <-tried:
	case <-time.After(openWithin):
	}
	header := http.Header{"Content-Type": {"text/event-stream"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: events, Request: r}, nil
}

// keepUp returns when the session is hung up.
func (l listener) keepUp(r *http.Request, to io.Writer, tried func()) {
	for {
		again := time.After(reopenAfter)
		resp, err := l.send(r)
		tried()
		if err == nil {
			if isStream(resp) {
				copyEvents(to, resp.Body)
			} else if resp.StatusCode < http.StatusInternalServerError {
				// The server has no such stream.
				again = nil
			}
			resp.Body.Close()
		}
		select {
		case <-again:
		case <-l.session.open.Done():
			return
		}
	}
}

// copyEvents copies only whole events, so that the next stream does not go on in the middle of one.
func copyEvents(to io.Writer, from io.Reader) {
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, maxMessage)
	var event []byte
	for lines.Scan() && len(event) < maxMessage {
		event = append(append(event, lines.Bytes()...), '\n')
		if len(lines.Bytes()) > 0 {
			continue
		}
		if _, err := to.Write(event); err != nil {
			return
		}
		event = event[:0]
	}
}
