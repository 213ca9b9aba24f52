package sandboxtest

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Sleep is a shell command that sleeps for longer than any test, and that can be found among the host's processes.
type Sleep string

// NewSleep returns one unlike any other.
func NewSleep() Sleep {
	n, _ := rand.Int(rand.Reader, big.NewInt(1e9))
	return Sleep(fmt.Sprintf("sleep 900.%09d", n))
}

// Running reports whether such a process exists.
func (s Sleep) Running() bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range commands {
		if argv, _ := os.ReadFile(path); strings.ReplaceAll(string(argv), "\x00", " ") == string(s)+" " {
			return true
		}
	}
	return false
}

// Patience bounds a test's wait for something that must happen. It says nothing of speed.
const Patience = 60 * time.Second

// Eventually waits until done reports true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for {
		began := time.Now()
		if done() {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		// A check that starts a process would otherwise take most of the CPU from what it waits for.
		pause := min(4*time.Since(began), 300*time.Millisecond)
		time.Sleep(max(pause, 10*time.Millisecond))
	}
}
