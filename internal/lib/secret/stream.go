package secret

import (
	"context"
	"io"
	"time"
)

const (
	// streamPause is how long a stream must be silent before its last bytes are given out.
	streamPause = 10 * time.Millisecond
	streamPiece = 32 << 10
)

// stream holds back its last bytes whatever they are. If it held back only what could begin a secret, someone who types
// at a terminal could learn the server's secrets from the echo's delay, a character at a time.
type stream struct {
	masker *Masker
	pieces <-chan string
	// ready can be given out, and held follows it. Both are masked.
	ready, held string
}

// Stream masks live output, such as a terminal's. It finds a secret that comes in pieces, unless the output pauses
// within the secret. It reaches EOF when from fails or ends. The caller ends ctx once it reads no more.
func (m *Masker) Stream(ctx context.Context, from io.Reader) io.Reader {
	pieces := make(chan string)
	go readPieces(ctx, from, pieces)
	return &stream{masker: m, pieces: pieces}
}

func readPieces(ctx context.Context, from io.Reader, pieces chan<- string) {
	defer close(pieces)
	buffer := make([]byte, streamPiece)
	for {
		n, err := from.Read(buffer)
		select {
		case pieces <- string(buffer[:n]):
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

func (s *stream) Read(p []byte) (int, error) {
	for s.ready == "" {
		if ended := s.await(); ended && s.ready == "" {
			return 0, io.EOF
		}
	}
	n := copy(p, s.ready)
	s.ready = s.ready[n:]
	return n, nil
}

// await takes the next piece. At a pause, or at the end, it lets go of what is held.
func (s *stream) await() (ended bool) {
	var paused <-chan time.Time
	if s.held != "" {
		paused = time.After(streamPause)
	}
	select {
	case piece, open := <-s.pieces:
		if open {
			s.ready, s.held = s.masker.MaskStart(s.held + piece)
			return false
		}
		ended = true
	case <-paused:
	}
	s.ready, s.held = s.held, ""
	return ended
}
