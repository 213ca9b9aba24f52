package link

import (
	"encoding/binary"
	"errors"
	"io"
	"time"

	"golang.org/x/time/rate"
)

// These are from yamux's specification. Only a data frame has more than its header.
const (
	headerSize = 12
	dataFrame  = 0
	pingFrame  = 2
)

// maxPings is how many pings and answers a Pod may send at once, and it may send one more each second.
const maxPings = 100

var errPings = errors.New("the Pod sends more pings than it needs")

// fewPings fails a line on which a Pod sends too many pings. Yamux keeps a goroutine for each until it is answered.
type fewPings struct {
	io.ReadWriteCloser
	allowed *rate.Limiter
	// header is the part of a frame's header that has come, and data counts what is still to come of a data frame.
	header []byte
	data   int64
}

func withFewPings(line io.ReadWriteCloser) *fewPings {
	return &fewPings{ReadWriteCloser: line, allowed: rate.NewLimiter(rate.Every(time.Second), maxPings)}
}

func (f *fewPings) Read(into []byte) (int, error) {
	n, err := f.ReadWriteCloser.Read(into)
	for rest := into[:n]; len(rest) > 0; {
		skipped := min(f.data, int64(len(rest)))
		f.data -= skipped
		rest = rest[skipped:]

		taken := min(headerSize-len(f.header), len(rest))
		f.header = append(f.header, rest[:taken]...)
		rest = rest[taken:]
		if len(f.header) < headerSize {
			break
		}
		kind, length := f.header[1], binary.BigEndian.Uint32(f.header[8:])
		f.header = f.header[:0]
		if kind == dataFrame {
			f.data = int64(length)
		}
		if kind == pingFrame && !f.allowed.Allow() {
			return 0, errPings
		}
	}
	return n, err
}
