package wire_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"parley/internal/workspace/sandbox/wire"
)

func TestBOX3MessagesArriveWholeOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	// inPieces reads a stream as a socket may give it.
	inPieces := func(stream []byte) wire.Reader {
		return func(data, _ []byte) (int, int, error) {
			n := copy(data, stream[:min(len(stream), 1+random.IntN(7))])
			stream = stream[n:]
			return n, 0, nil
		}
	}
	for range 500 {
		var sent []string
		for range random.IntN(5) {
			sent = append(sent, strings.Repeat([]string{"", "\x00", "é="}[random.IntN(3)], random.IntN(300)))
		}
		message := wire.Encode(sent...)
		read := inPieces(slices.Concat(message, message[:random.IntN(len(message))]))
		if got, _, err := read.Receive(); err != nil || !slices.Equal(got, sent) {
			t.Fatalf("sent %q, got %q, %v", sent, got, err)
		}
		if got, _, err := read.Receive(); !errors.Is(err, io.EOF) {
			t.Fatalf("a message that was cut short gave %q, %v", got, err)
		}
	}
}
