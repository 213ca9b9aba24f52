package box

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"parley/internal/lib/async"
	"parley/internal/workspace/sandbox/inside"
)

// DeletedBytes implements sandbox.Box.
func (b *Box) DeletedBytes() (bytes int64) {
	type identity struct{ device, inode uint64 }
	counted := map[identity]bool{}
	for _, pid := range b.pids() {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is sound
		for _, descriptor := range descriptors {
			var file unix.Stat_t
			if unix.Stat(descriptor, &file) != nil || file.Nlink > 0 || counted[identity{file.Dev, file.Ino}] {
				continue
			}
			if file.Dev == b.disk || onOverlay(descriptor) {
				counted[identity{file.Dev, file.Ino}] = true
				bytes += file.Blocks * 512
			}
		}
	}
	return bytes
}

// device is 0, which is no disk's, if the path cannot be reached.
func device(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat)
	return stat.Dev
}

// onOverlay is needed because an overlay's files do not have the device of the disk that holds them.
func onOverlay(path string) bool {
	var system unix.Statfs_t
	return unix.Statfs(path, &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
}

// pids lists every program's processes. Each first process adopts the orphans below it.
func (b *Box) pids() (all []int) {
	var tops []int
	b.mu.Lock()
	for _, p := range b.processes {
		if !async.IsClosed(p.ended) {
			tops = append(tops, p.first.PID)
		}
	}
	b.mu.Unlock()
	for _, pid := range tops {
		all = append(all, inside.Descendants(pid)...)
	}
	return all
}
