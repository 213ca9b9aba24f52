package forgetest

import (
	"io"
	"strings"
)

// Filler gives so many bytes of a build's dull lines, and holds none. The last byte ends a line.
func Filler(size int64) io.Reader { return &filler{left: size} }

type filler struct{ left int64 }

var dullLines = strings.Repeat("2026-01-02T03:04:05.0000000Z compiling one more package\n", 1000)

func (f *filler) Read(p []byte) (int, error) {
	if f.left == 0 {
		return 0, io.EOF
	}
	rest := int((f.left-1)%int64(len(dullLines))) + 1
	n := copy(p, dullLines[len(dullLines)-rest:])
	f.left -= int64(n)
	return n, nil
}
