package inside

import (
	"errors"
	"runtime"
	"sync/atomic"
	"syscall"
)

// orders are what the server says on the control socket while the program runs.
type orders struct {
	begin chan struct{}
	// terminating is set once the server has asked for SIGTERM, and killing once it has let go.
	terminating, killing atomic.Bool
}

// killed is the status that a shell gives for SIGKILL.
const killed = 128 + int(syscall.SIGKILL)

// prepareForOrders must come before the program starts. The program may use up the sandbox's limit on processes, and Go
// dies when it cannot start a thread. A goroutine that waits on a thread of its own makes Go start one more, and then
// there are enough for the two goroutines to be in system calls at once.
func prepareForOrders() *orders {
	o := &orders{begin: make(chan struct{})}
	ready := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		close(ready)
		<-o.begin
		o.obey()
		o.killing.Store(true)
		EndAll()
		syscall.Exit(killed)
	}()
	<-ready
	return o
}

// follow begins to obey. The process exits when the server lets go.
func (o *orders) follow() { close(o.begin) }

func (o *orders) obey() {
	for {
		n, err := syscall.Read(controlFD, make([]byte, 1))
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if n <= 0 {
			return
		}
		o.terminating.Store(true)
		terminateAll()
	}
}
