package disk

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// ballastParts is how many times a ballast can give room before it has to be filled again.
	ballastParts = 4
	// maxBallastInodes leaves each part enough for the files that a start makes.
	maxBallastInodes = 128
)

// ballast holds room on the disk, so that the database can still write once all other room is gone.
type ballast struct {
	// file holds the bytes, and folder an empty file for each inode.
	file, folder string
	space        func() Space

	mu sync.Mutex
}

func newBallast(dir string, space func() Space) *ballast {
	return &ballast{file: filepath.Join(dir, "ballast"), folder: filepath.Join(dir, "ballast-inodes"), space: space}
}

func (b *ballast) fullSize() amount {
	size := b.space().reserve().dividedBy(4)
	size.inodes = min(size.inodes, maxBallastInodes)
	return size
}

func (b *ballast) size() amount {
	files, _ := os.ReadDir(b.folder) // a folder that is not there holds nothing
	size := amount{inodes: int64(len(files))}
	if info, err := os.Stat(b.file); err == nil {
		size.bytes = info.Size()
	}
	return size
}

func (b *ballast) inodeFile(n int64) string { return filepath.Join(b.folder, strconv.FormatInt(n, 10)) }

// fill takes back the room that has been released, if the disk can spare it.
func (b *ballast) fill() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	space, full := b.space(), b.fullSize()
	missing := full.minus(b.size())
	if !space.free().minus(missing).covers(space.reserve()) {
		return nil
	}
	if missing.inodes > 0 {
		if err := b.fillInodes(full.inodes); err != nil {
			return err
		}
	}
	if missing.bytes > 0 {
		return b.fillBytes(full.bytes)
	}
	return nil
}

func (b *ballast) fillInodes(count int64) error {
	if err := os.MkdirAll(b.folder, 0o700); err != nil {
		return err
	}
	for n := range count {
		if err := os.WriteFile(b.inodeFile(n), nil, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (b *ballast) fillBytes(size int64) error {
	f, err := os.OpenFile(b.file, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Fallocate(int(f.Fd()), 0, 0, size)
}

// release frees one part of the ballast if the disk has less free than such a part. It reports whether there is room
// for more bytes.
func (b *ballast) release() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	free, size := b.space().free(), b.size()
	part := b.fullSize().dividedBy(ballastParts)
	if free.inodes < part.inodes {
		for n := max(size.inodes-part.inodes, 0); n < size.inodes; n++ {
			os.Remove(b.inodeFile(n))
		}
	}
	if free.bytes >= part.bytes {
		return true
	}
	return size.bytes > 0 && os.Truncate(b.file, max(size.bytes-part.bytes, 0)) == nil
}
