package box

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"parley/internal/workspace/sandbox"
)

func TestVIEW1AConnectionBeyondTheLimitWaitsForAnotherToClose(t *testing.T) {
	listen := func() net.Listener {
		l, err := net.Listen("tcp4", "127.0.0.9:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { l.Close() })
		return l
	}
	network := Network{Localhost: netip.MustParseAddr("127.0.0.9")}
	b := &Box{confined: Confinement{Listener: listen(), Network: network}, dialed: make(chan struct{}, 1)}
	port := listen().Addr().(*net.TCPAddr).Port
	if _, err := b.Dial(t.Context(), 0); !errors.Is(err, sandbox.ErrNoListener) {
		t.Fatalf("port 0 gave %v", err)
	}
	for range 2 {
		conn, err := b.Dial(t.Context(), port)
		if err != nil {
			t.Fatal(err)
		}
		impatient, cancel := context.WithCancel(t.Context())
		go cancel()
		if _, err := b.Dial(impatient, port); !errors.Is(err, context.Canceled) {
			t.Fatalf("a second connection gave %v", err)
		}
		conn.Close()
		conn.Close()
	}
}
