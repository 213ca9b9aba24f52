package disk

import (
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// baseline is what a sandbox held when its turn, or the pause after a turn, began. Only growth past it can be blamed
// on the sandbox, or removed.
type baseline struct {
	since time.Time
	// copiedAt is the sandbox's CopiedAt.
	copiedAt time.Time
	// census has the inodes that were born earlier. It is nil until it has been taken. A late census only overlooks
	// some growth, so it is taken in the background.
	census map[uint64]earlier
}

// earlier is an inode as the census found it.
type earlier struct {
	bytes, length int64
	head          fingerprint
}

// isNew reports whether an entry was created since the baseline.
func (b baseline) isNew(e *entry) bool {
	// An entry from the future is an old one, after the clock has stepped back.
	return e.bornBetween(b.since, fileClock())
}

// growthOf is what an entry has added to the disk's use. A new name, mode or time adds nothing.
func (b baseline) growthOf(e *entry) amount {
	was, counted := b.census[e.stat.Ino]
	switch {
	case b.isNew(e), b.census != nil && !counted:
		return amount{bytes: e.bytes(), inodes: 1}
	case counted:
		return amount{bytes: max(e.bytes()-was.bytes, 0)}
	}
	return amount{}
}

// usage is what a sandbox takes of the disk. A file with several names counts once.
type usage struct {
	// total leaves out what is still as it was copied from a base.
	total amount
	// growth is the part of total that has been added since the baseline.
	growth amount

	// linked has the files with several names that have been counted.
	linked map[uint64]bool
}

func (u *usage) add(e *entry, from baseline) {
	if e.stat.Nlink > 1 && !e.isDir() {
		if u.linked[e.stat.Ino] {
			return
		}
		u.linked[e.stat.Ino] = true
	}
	if timeOf(e.stat.Ctime).After(from.copiedAt) {
		u.total = u.total.plus(amount{bytes: e.bytes(), inodes: 1})
	}
	u.growth = u.growth.plus(from.growthOf(e))
}

func measure(folders []string, from baseline) usage {
	used := usage{linked: map[uint64]bool{}}
	walker{unlock: true, visit: func(e *entry) { used.add(e, from) }}.walk(folders)
	return used
}

// sample is like measure, and also takes the baseline's census if that is missing. It unlocks no folder, since a
// snapshot that is being captured would record the wrong mode.
func sample(folders []string, from baseline) (usage, baseline) {
	used := usage{linked: map[uint64]bool{}}
	census := map[uint64]earlier{}
	walker{visit: func(e *entry) {
		used.add(e, from)
		if from.census == nil && !from.isNew(e) {
			census[e.stat.Ino] = describe(e)
		}
	}}.walk(folders)
	if from.census == nil {
		from.census = census
	}
	return used, from
}

func describe(e *entry) earlier {
	was := earlier{bytes: e.bytes(), length: int64(e.stat.Size)}
	if !e.isRegular() || was.length == 0 {
		return was
	}
	if f, err := e.parent.OpenFile(filepath.Base(e.path), os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
		was.head = fingerprintOf(f, was.length)
		f.Close()
	}
	return was
}

// fingerprint describes the first block of a file.
type fingerprint struct {
	// magic is the first bytes, which name the format of most binary files.
	magic  [4]byte
	sum    uint32
	binary bool
}

// fingerprintOf reads no further than length.
func fingerprintOf(f *os.File, length int64) fingerprint {
	var block [4 << 10]byte
	n, _ := f.ReadAt(block[:min(length, int64(len(block)))], 0) // a file that has shrunk has a shorter head
	head := block[:n]
	return fingerprint{magic: [4]byte(block[:4]), sum: crc32.ChecksumIEEE(head), binary: slices.Contains(head, 0)}
}

// updatedInPlace recognises a file such as a database, whose start has come to refer to its new end. An append
// leaves the start alone, and a program that writes a file anew has dropped the earlier content itself.
func (now fingerprint) updatedInPlace(was fingerprint) bool {
	return was.binary && now.magic == was.magic && now.sum != was.sum
}
