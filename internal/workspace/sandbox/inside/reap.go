package inside

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"
)

// reap collects orphans until the program has ended, and returns the program's status as a shell would.
func reap(program int) int {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return 1
		case pid != program:
			continue
		case status.Signaled():
			return 128 + int(status.Signal())
		default:
			return status.ExitStatus()
		}
	}
}

// reapAll waits until no descendant is left.
func reapAll() {
	for {
		if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
	}
}

// terminateAll sends SIGTERM to each descendant. The signal fails for one that has ended.
func terminateAll() {
	if os.Getpid() == 1 {
		_ = syscall.Kill(-1, syscall.SIGTERM)
		return
	}
	for _, pid := range Descendants(os.Getpid()) {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
}

// EndAll kills descendants until none is left.
func EndAll() {
	if os.Getpid() == 1 {
		return // in a PID namespace, the kernel kills them when process 1 exits
	}
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid <= 0 {
			killBelow(os.Getpid())
			time.Sleep(100 * time.Microsecond)
		}
	}
}

func killBelow(parent int) {
	for _, pid := range children(parent) {
		// A stopped process can neither fork nor let go of its children. Either signal fails if the process has ended.
		_ = syscall.Kill(pid, syscall.SIGSTOP)
		killBelow(pid)
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// Descendants lists the processes below one.
func Descendants(pid int) []int {
	all := children(pid)
	for i := 0; i < len(all); i++ {
		all = append(all, children(all[i])...)
	}
	return all
}

// children lists the children of all of a process's threads. A process that has ended has none.
func children(parent int) (pids []int) {
	tasks := "/proc/" + strconv.Itoa(parent) + "/task/"
	threads, _ := os.ReadDir(tasks)
	for _, thread := range threads {
		// The kernel ends each number in the list with a space.
		list, _ := os.ReadFile(tasks + thread.Name() + "/children")
		start := 0
		for i, char := range list {
			if char != ' ' {
				continue
			}
			if pid, err := strconv.Atoi(string(list[start:i])); err == nil {
				pids = append(pids, pid)
			}
			start = i + 1
		}
	}
	return pids
}
