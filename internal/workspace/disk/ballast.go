package disk

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// ballastParts is how many times a ballast can give room before it has to be filled again.
const ballastParts = 4

// Ballast is a file that holds disk space, so that the database can still write once all other space is gone.
type Ballast struct {
	Path  string
	Space func() Space

	mu sync.Mutex
}

func (b *Ballast) fullSize() int64 { return b.Space().Reserve() / 4 }

func (b *Ballast) size() int64 {
	info, err := os.Stat(b.Path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Fill takes back the space that has been released, if the disk can spare it.
func (b *Ballast) Fill() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	space, missing := b.Space(), b.fullSize()-b.size()
	if missing <= 0 || space.Free-missing < space.Reserve() {
		return nil
	}
	f, err := os.OpenFile(b.Path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Fallocate(int(f.Fd()), 0, 0, b.fullSize())
}

// Release frees one part of the ballast if the disk has less free than such a part. It reports whether there is room.
func (b *Ballast) Release() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	part, size := b.fullSize()/ballastParts, b.size()
	if b.Space().Free >= part {
		return true
	}
	return size > 0 && os.Truncate(b.Path, max(size-part, 0)) == nil
}
