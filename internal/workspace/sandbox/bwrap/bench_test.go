package bwrap_test

import (
	"net/http"
	"testing"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
)

// BenchmarkNewBox opens a box, runs one program in it, and closes it.
func BenchmarkNewBox(b *testing.B) {
	s, err := bwrap.New()
	if err != nil {
		b.Fatal(err)
	}
	spec := sandbox.Spec{Dir: b.TempDir(), Gateway: http.NotFoundHandler()}
	for b.Loop() {
		box, err := s.Open(b.Context(), spec)
		if err != nil {
			b.Fatal(err)
		}
		p, err := box.Start(b.Context(), sandbox.Command{Program: "/bin/true"})
		if err != nil {
			b.Fatal(err)
		}
		if err := p.Wait(); err != nil {
			b.Fatal(err)
		}
		box.Close()
	}
}
