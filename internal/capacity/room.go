package capacity

import (
	"math"

	"golang.org/x/sys/unix"
)

// Room is how many bytes a folder's disk can take before DiskFull holds. It is negative on a disk that is full.
func Room(dir string) int64 {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		// The disk tells nothing, so only a write can.
		return math.MaxInt64
	}
	free, size := int64(disk.Bavail)*disk.Bsize, int64(disk.Blocks)*disk.Bsize
	return free - min(reserve, size/10)
}
