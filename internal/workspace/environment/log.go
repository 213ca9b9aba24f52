package environment

import (
	"fmt"
	"sync"

	"parley/internal/domain/chat"
	"parley/internal/lib/secret"
)

// maxLog is how much of the end of a build's log is stored.
const maxLog = 64 << 10

// buildLog keeps the end of what is written to it, from any goroutine.
type buildLog struct {
	mu   sync.Mutex
	text []byte
}

// Write keeps more than is stored, so that a secret at the cut is still masked.
func (l *buildLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, text...)
	l.text = l.text[max(len(l.text)-2*maxLog, 0):]
	return len(text), nil
}

// say adds a line of Parley's own.
func (l *buildLog) say(format string, args ...any) { fmt.Fprintf(l, "== "+format+"\n", args...) }

func (l *buildLog) masked(masker *secret.Masker) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return chat.ClipStart(masker.Mask(string(l.text)), maxLog)
}
