package link

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"time"
)

// KeySize is the length of the key with which each of a server's exec streams begins. A Pod takes its first stream's
// key, and later only that one, so that neither its agent nor another server can take the line over.
const KeySize = 32

const (
	// maxUnconfirmed is how much a line keeps to send again. A write waits while it has that much.
	maxUnconfirmed = 1 << 20
	// confirmEvery is how much a side receives before it says so, if it has nothing else to send.
	confirmEvery = maxUnconfirmed / 4
	// leaveWithin is how long a closed line gets to tell the other side.
	leaveWithin = 2 * time.Second
)

// frame comes before each piece of a line. On a new stream, each side first sends one that has no piece.
type frame struct {
	// Received counts the bytes that the sender has had, over all streams.
	Received uint64
	Length   uint32
}

// farewell is the Length of a closed line's last frame.
const farewell = math.MaxUint32

var errBadFrame = errors.New("the other side of the line counts bytes that it cannot have")

// Line carries bytes between a server and a Pod, over one exec stream after another. It sends again what a broken
// stream has lost, so its users notice only a pause. It closes once it has had no stream for its grace.
type Line struct {
	grace time.Duration
	// What arrives is written to arrived, and read from toRead.
	toRead  *io.PipeReader
	arrived *io.PipeWriter
	// carrying is held for as long as a stream is in use.
	carrying sync.Mutex

	mu      sync.Mutex
	changed sync.Cond
	// unconfirmed is what has been written after the first confirmed bytes.
	unconfirmed         []byte
	confirmed, received uint64
	newest              io.Closer
	// giveUp runs while the line has lost its stream.
	giveUp *time.Timer
	closed bool
}

// carrier is one stream of a line. Its other fields are under the line's lock.
type carrier struct {
	io.ReadWriteCloser
	// greeted is true once the other side has said where to go on from.
	greeted, broken bool
	// sent is the line's next byte to send, and told is the last Received that was sent.
	sent, told uint64
}

// NewLine returns a line that waits for its first stream.
func NewLine(grace time.Duration) *Line {
	l := &Line{grace: grace}
	l.changed.L = &l.mu
	l.toRead, l.arrived = io.Pipe()
	return l
}

func (l *Line) Read(data []byte) (int, error) { return l.toRead.Read(data) }

func (l *Line) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.unconfirmed) >= maxUnconfirmed && !l.closed {
		l.changed.Wait()
	}
	if l.closed {
		return 0, net.ErrClosed
	}
	l.unconfirmed = append(l.unconfirmed, data...)
	l.changed.Broadcast()
	return len(data), nil
}

// Close drops what is unsent. The other side closes too, at once if a stream works, and else after its grace.
func (l *Line) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if stream := l.newest; stream != nil && !l.closed {
		time.AfterFunc(leaveWithin, func() { stream.Close() })
	}
	l.closed = true
	l.changed.Broadcast()
	return l.arrived.Close()
}

// Carry puts a stream in the place of the line's last. It returns once that is of no more use, and closes it.
func (l *Line) Carry(stream io.ReadWriteCloser) {
	defer stream.Close()
	if !l.replaceStream(stream) {
		return
	}
	l.carrying.Lock()
	defer l.carrying.Unlock()
	c := &carrier{ReadWriteCloser: stream}
	defer l.lose(c)
	go l.send(c, l.greeting(c))
	if err := l.receive(c); err == nil || errors.Is(err, errBadFrame) {
		l.Close()
	}
}

// replaceStream reports false if the line is closed.
func (l *Line) replaceStream(stream io.Closer) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newest != nil {
		l.newest.Close()
	}
	l.newest = stream
	return !l.closed
}

func (l *Line) lose(c *carrier) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.broken = true
	l.changed.Broadcast()
	if l.giveUp == nil && !l.closed {
		l.giveUp = time.AfterFunc(l.grace, func() { l.Close() })
	}
}

func (f frame) with(piece []byte) []byte {
	encoded := make([]byte, 0, binary.Size(f)+len(piece))
	encoded = binary.BigEndian.AppendUint64(encoded, f.Received)
	encoded = binary.BigEndian.AppendUint32(encoded, f.Length)
	return append(encoded, piece...)
}

func (l *Line) greeting(c *carrier) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.told = l.received
	return frame{Received: c.told}.with(nil)
}

func (l *Line) send(c *carrier, next []byte) {
	last := false
	for next != nil {
		if _, err := c.Write(next); err != nil {
			c.Close()
			return
		}
		if last {
			return
		}
		next, last = l.awaitFrame(c)
	}
}

// awaitFrame returns what to send next, or nil once the stream has broken.
func (l *Line) awaitFrame(c *carrier) (encoded []byte, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for !c.broken {
		if l.closed {
			return frame{Length: farewell}.with(nil), true
		}
		if !c.greeted {
			l.changed.Wait()
			continue
		}
		piece := l.unconfirmed[c.sent-l.confirmed:]
		if len(piece) > 0 || l.received-c.told >= confirmEvery {
			c.sent += uint64(len(piece))
			c.told = l.received
			return frame{Received: c.told, Length: uint32(len(piece))}.with(piece), false
		}
		l.changed.Wait()
	}
	return nil, true
}

// receive returns nil if the other side has closed the line.
func (l *Line) receive(c *carrier) error {
	buffer := make([]byte, 32<<10)
	for {
		var f frame
		if err := binary.Read(c, binary.BigEndian, &f); err != nil || f.Length == farewell {
			return err
		}
		if err := l.confirm(c, f.Received); err != nil {
			return err
		}
		for left := int(f.Length); left > 0; {
			n, err := c.Read(buffer[:min(left, len(buffer))])
			l.deliver(buffer[:n])
			if err != nil {
				return err
			}
			left -= n
		}
	}
}

// confirm forgets what the other side has received.
func (l *Line) confirm(c *carrier, received uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	most := c.sent
	if !c.greeted {
		most = l.confirmed + uint64(len(l.unconfirmed))
	}
	if received < l.confirmed || received > most {
		return errBadFrame
	}
	l.unconfirmed = l.unconfirmed[received-l.confirmed:]
	if len(l.unconfirmed) == 0 {
		l.unconfirmed = nil // an idle line holds no buffer
	}
	l.confirmed = received
	if !c.greeted {
		c.greeted = true
		c.sent = received
	}
	if l.giveUp != nil {
		l.giveUp.Stop()
		l.giveUp = nil
	}
	l.changed.Broadcast()
	return nil
}

func (l *Line) deliver(piece []byte) {
	if len(piece) == 0 {
		return
	}
	_, _ = l.arrived.Write(piece) // a closed line drops it
	l.mu.Lock()
	defer l.mu.Unlock()
	l.received += uint64(len(piece))
	l.changed.Broadcast()
}
