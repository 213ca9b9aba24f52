package link

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/workspace/sandbox"
)

func TestPOD4ABodyComesWholeOrFails(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.SliceOf(rapid.Byte())).Draw(t, "pieces")
		var failure error
		if rapid.Bool().Draw(t, "fails") {
			failure = fmt.Errorf("%w: gone", sandbox.ErrNoFile)
		}
		var sent bytes.Buffer
		_ = SendBody(&sent, func(to io.Writer) error {
			for _, piece := range pieces {
				_, _ = to.Write(piece)
			}
			return failure
		})
		got, err := io.ReadAll(ReadBody(bytes.NewReader(sent.Bytes())))
		if !bytes.Equal(got, bytes.Join(pieces, nil)) || errors.Is(err, sandbox.ErrNoFile) != (failure != nil) {
			t.Fatalf("got %q, %v", got, err)
		}
		cutAt := rapid.IntRange(0, sent.Len()-1).Draw(t, "cut")
		if _, err := io.ReadAll(ReadBody(bytes.NewReader(sent.Bytes()[:cutAt]))); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("a body that was cut gave %v", err)
		}
	})
}

func TestPOD4AReplyIsBounded(t *testing.T) {
	if _, err := Read[Reply](strings.NewReader("\xff\xff\xff\xff")); !errors.Is(err, errLong) {
		t.Errorf("a long reply gave %v", err)
	}
	if err := Send(io.Discard, Reply{Names: []string{strings.Repeat("x", maxMessage)}}); !errors.Is(err, errLong) {
		t.Errorf("a long reply was sent: %v", err)
	}
	if err := (Reply{Failure: strings.Repeat("x", 2*maxFailure), Kind: 99}).Err(); len(err.Error()) != maxFailure {
		t.Errorf("a failure has %d bytes", len(err.Error()))
	}
}

func FuzzReply(f *testing.F) {
	var reply, body bytes.Buffer
	_ = Send(&reply, Reply{Failure: "no", Kind: 1, Infos: []Info{{Name: "a"}}, Ports: []int{80}})
	_ = SendBody(&body, func(to io.Writer) error { return Send(to, Reply{}) })
	f.Add(reply.Bytes())
	f.Add(body.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		if reply, err := Read[Reply](bytes.NewReader(data)); err == nil {
			_ = reply.Err()
		}
		if content, _ := io.ReadAll(ReadBody(bytes.NewReader(data))); len(content) > len(data) {
			t.Errorf("%d bytes came of %d", len(content), len(data))
		}
	})
}
