package box

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"parley/internal/workspace/sandbox/inside"
)

// DeletedBytes implements sandbox.Box.
func (b *Box) DeletedBytes() (bytes int64) {
	var disk unix.Stat_t
	if unix.Stat(b.spec.Dir, &disk) != nil {
		return 0
	}
	counted := map[uint64]bool{}
	for _, pid := range b.pids() {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is sound
		for _, descriptor := range descriptors {
			var file unix.Stat_t
			if unix.Stat(descriptor, &file) == nil && file.Nlink == 0 && file.Dev == disk.Dev && !counted[file.Ino] {
				counted[file.Ino] = true
				bytes += file.Blocks * 512
			}
		}
	}
	return bytes
}

// pids lists every process in the box. Each first process adopts the orphans below it.
func (b *Box) pids() (all []int) {
	b.mu.Lock()
	for _, p := range b.processes {
		select {
		case <-p.ended:
		default:
			all = append(all, p.cmd.Process.Pid)
		}
	}
	b.mu.Unlock()
	for i := 0; i < len(all); i++ {
		all = append(all, inside.Children(all[i])...)
	}
	return all
}
