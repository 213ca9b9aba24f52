// Package disk keeps one sandbox from using up the disk that the others and the database share.
//
// Without root, Linux has no quota for a folder. So a Guard watches the free space, measures the sandboxes when that
// falls, and stops the one that is responsible. A ballast file holds room for the database meanwhile.
package disk

import "golang.org/x/sys/unix"

// maxReserve is the free space that is kept for the database and for the turns under way.
const maxReserve = 256 << 20

// Space is a file system's size and free space, in bytes.
type Space struct{ Total, Free int64 }

// SpaceOf returns what reads the space of a folder's file system. One that cannot be read counts as having room.
func SpaceOf(dir string) func() Space {
	return func() Space {
		var fs unix.Statfs_t
		if unix.Statfs(dir, &fs) != nil {
			return Space{}
		}
		return Space{Total: int64(fs.Blocks) * fs.Bsize, Free: int64(fs.Bavail) * fs.Bsize}
	}
}

// Reserve is the free space that new turns and snapshots leave alone: 256 MiB, or a tenth of a small disk.
func (s Space) Reserve() int64 { return min(maxReserve, s.Total/10) }

// Low reports whether new turns have to wait.
func (s Space) Low() bool { return s.Free < s.Reserve() }

// critical reports whether the sandbox that is filling the disk has to be stopped.
func (s Space) critical() bool { return s.Free < s.Reserve()/2 }
