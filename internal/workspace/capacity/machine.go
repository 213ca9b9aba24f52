package capacity

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// perAgent is the memory that an agent and its tools commonly take.
const perAgent = 512 << 20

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
