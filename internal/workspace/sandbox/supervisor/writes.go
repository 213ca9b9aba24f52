package supervisor

import (
	"os"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox/inside"
)

// WritesVerb is the argument that makes the binary act as a first process in a container, which has done most of the
// confining. The folders that its program may write to follow it.
const WritesVerb = "sandbox-limit-writes"

func init() {
	if len(os.Args) > 1 && os.Args[1] == WritesVerb {
		inside.Run(writable(os.Args[2:]))
	}
}

const (
	// writesABI is the first version of Landlock that sees every write.
	writesABI = 3
	// changeAccess has each right of that version that changes something.
	changeAccess = (ll.AccessFSTruncate<<1 - 1) &^ readAccess
)

// Limits says what a first process with WritesVerb can do on this kernel: keep its program from writing elsewhere and
// from tracing other programs, and keep it from signalling those.
func Limits() (writes, signals bool) {
	abi, err := ll.LandlockGetABIVersion()
	return err == nil && abi >= writesABI, err == nil && abi >= minABI
}

// writable lists folders, and implements inside.Confiner.
type writable []string

func (w writable) Confine(start func() error) error { return onConfinedThread(w.confineThread, start) }

func (w writable) confineThread() error {
	writes, signals := Limits()
	if !writes {
		return nil
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	handled := ll.RulesetAttr{HandledAccessFS: changeAccess}
	if signals {
		handled.Scoped = ll.ScopeSignal
	}
	return applyRules(handled, map[uint64][]string{changeAccess: w})
}
