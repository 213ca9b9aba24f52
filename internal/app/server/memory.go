package server

import (
	"context"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// returnMemory gives back what a start or a burst has left. An idle Go program keeps it for minutes,
// and with a heap this small a collection takes about a millisecond.
func returnMemory(ctx context.Context) error {
	for started := sync.OnceFunc(unmapCode); ; {
		select {
		case <-time.After(10 * time.Second):
			started()
			debug.FreeOSMemory()
		case <-ctx.Done():
			return nil
		}
	}
}

// unmapCode lets go of the binary's pages, most of which only the start has touched. They stay in the page cache
// until the kernel needs the room, and those that are used again come back by themselves.
func unmapCode() {
	self, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range regexp.MustCompile(`(?m)^(\w+)-(\w+) r-.p .*? (/.*)\n(?s:.*?)Anonymous: +(\d+)`).FindAllStringSubmatch(string(mappings), -1) {
		from, _ := strconv.ParseUint(m[1], 16, 64)
		to, _ := strconv.ParseUint(m[2], 16, 64)
		// One that has been written to, as by a relocation, could not be read again.
		if m[3] == self && m[4] == "0" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(from), uintptr(to-from), unix.MADV_DONTNEED)
		}
	}
}
