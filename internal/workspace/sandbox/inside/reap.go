package inside

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// reap collects orphans until the program has ended, and returns its status as a shell would.
func reap(program int) int {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return 1
		case pid != program:
		case status.Signaled():
			return 128 + int(status.Signal())
		default:
			return status.ExitStatus()
		}
	}
}

// endAll kills descendants until none is left. In a PID namespace the kernel does that when process 1 exits.
func endAll() {
	for os.Getpid() != 1 {
		switch pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); {
		case errors.Is(err, unix.ECHILD):
			return
		case pid <= 0:
			killBelow("self")
			time.Sleep(100 * time.Microsecond)
		}
	}
}

func killBelow(process string) {
	lists, _ := filepath.Glob("/proc/" + process + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			// Stopped, it can neither fork nor let go of its children. Either fails if it has ended.
			_ = unix.Kill(pid, unix.SIGSTOP)
			killBelow(child)
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}
