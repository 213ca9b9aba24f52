package capacity

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// perAgent is what an agent and its tools commonly take.
	perAgent = 512 << 20
	// reserve is the disk space that is kept for the database and for the turns under way.
	reserve = 256 << 20
)

// DefaultSlots is how many agents this machine's memory, or its container's, has room for.
func DefaultSlots() int {
	var machine unix.Sysinfo_t
	_ = unix.Sysinfo(&machine) // it fails only for a bad pointer
	memory := machine.Totalram * uint64(machine.Unit)
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	if limit, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		memory = min(memory, limit)
	}
	return max(int(memory/perAgent), 2)
}

// DiskFull reports whether a folder's disk has less free than the reserve, or than a tenth if it is small.
func DiskFull(dir string) bool {
	var disk unix.Statfs_t
	size := func(blocks uint64) uint64 { return blocks * uint64(disk.Bsize) }
	return unix.Statfs(dir, &disk) == nil && size(disk.Bavail) < min(reserve, size(disk.Blocks)/10)
}
