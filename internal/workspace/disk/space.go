// Package disk keeps one sandbox from using up the disk that the others and the database share.
//
// Without root, Linux has no quota for a folder. So a Guard watches the free bytes and inodes, measures the sandboxes
// as those fall, and stops the sandbox that is responsible. A ballast holds room for the database meanwhile.
package disk

import (
	"math"

	"golang.org/x/sys/unix"
)

const (
	// The reserve is kept free for the database and for the turns under way. By default, ext4 has this many inodes
	// for this many bytes.
	maxReserve, maxInodeReserve = 256 << 20, 16 << 10
	// A fast writer adds about a gigabyte or 200,000 files a second, so a disk with less than this is tight.
	tightBytes, tightInodes = 2 << 30, 400_000
)

// Space is a file system's size and what is free of it.
type Space struct {
	// Total and Free are in bytes.
	Total, Free int64
	// Inodes and FreeInodes are 0 on a file system that has no fixed number of them.
	Inodes, FreeInodes int64
}

// SpaceOf returns what reads the space of a folder's file system. One that cannot be read counts as having room.
func SpaceOf(dir string) func() Space {
	return func() Space {
		var fs unix.Statfs_t
		if unix.Statfs(dir, &fs) != nil {
			return Space{}
		}
		space := Space{Total: int64(fs.Blocks) * fs.Bsize, Free: int64(fs.Bavail) * fs.Bsize}
		if fs.Files <= math.MaxInt64 && fs.Ffree <= fs.Files {
			space.Inodes, space.FreeInodes = int64(fs.Files), int64(fs.Ffree)
		}
		return space
	}
}

// Room is how many bytes a folder's disk can take before it is Low. It is negative on a disk that is Low already.
func Room(dir string) int64 {
	space := SpaceOf(dir)()
	switch {
	case space.FreeInodes < space.reserve().inodes:
		return -1
	case space.Total == 0:
		// The disk tells nothing, so only a write can.
		return math.MaxInt64
	}
	return space.Free - space.reserve().bytes
}

// Low reports whether new turns have to wait.
func (s Space) Low() bool { return !s.free().covers(s.reserve()) }

// critical reports whether the sandbox that is filling the disk has to be stopped.
func (s Space) critical() bool { return !s.free().covers(s.reserve().dividedBy(2)) }

// tight reports whether a fast writer could fill the disk within seconds.
func (s Space) tight() bool { return s.Free < tightBytes || s.Inodes > 0 && s.FreeInodes < tightInodes }

func (s Space) free() amount { return amount{s.Free, s.FreeInodes} }

// reserve is what new turns and snapshots leave free. A small disk keeps a tenth.
func (s Space) reserve() amount {
	return amount{min(maxReserve, s.Total/10), min(maxInodeReserve, s.Inodes/10)}
}

// scarce is the resource that a critical disk is short of.
func (s Space) scarce() resource {
	if s.Free < s.reserve().bytes/2 {
		return diskBytes
	}
	return diskInodes
}

// resource is one of the two things that a disk can run out of.
type resource int

const (
	diskBytes resource = iota
	diskInodes
)

// amount is a quantity of both resources.
type amount struct{ bytes, inodes int64 }

func (a amount) of(r resource) int64 {
	if r == diskBytes {
		return a.bytes
	}
	return a.inodes
}

func (a amount) plus(b amount) amount { return amount{a.bytes + b.bytes, a.inodes + b.inodes} }

func (a amount) minus(b amount) amount { return amount{a.bytes - b.bytes, a.inodes - b.inodes} }

func (a amount) dividedBy(n int64) amount { return amount{a.bytes / n, a.inodes / n} }

func (a amount) covers(b amount) bool { return a.bytes >= b.bytes && a.inodes >= b.inodes }
