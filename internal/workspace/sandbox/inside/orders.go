package inside

import (
	"errors"
	"sync/atomic"
	"syscall"
)

// orders are what the server says on the control socket while the program runs.
type orders struct {
	// terminating is set once the server has asked for SIGTERM, and killing once it has let go.
	terminating, killing atomic.Bool
}

// killed is the status that a shell gives for SIGKILL.
const killed = 128 + int(syscall.SIGKILL)

// obey ends the process once the server has let go.
func (o *orders) obey() {
	for awaitOrder() {
		o.terminating.Store(true)
		terminateAll()
	}
	o.killing.Store(true)
	EndAll()
	syscall.Exit(killed)
}

// awaitOrder reports false if the server has let go.
func awaitOrder() bool {
	for {
		n, err := syscall.Read(controlFD, make([]byte, 1))
		if !errors.Is(err, syscall.EINTR) {
			return n > 0
		}
	}
}
