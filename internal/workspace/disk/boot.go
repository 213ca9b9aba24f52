package disk

import (
	"os"
	"strings"
	"sync"
)

// BootID names this run of the kernel. A file that was written in another, and not synced, may have lost its content.
var BootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})
