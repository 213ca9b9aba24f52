package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"slices"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"
)

const (
	// blockSize is the unit of holes.
	blockSize = 4 << 10
	// A file smaller than minSparse is not searched for holes.
	minSparse = 128 << 10
	// maxExtents keeps a file's list of extents within the 1 MiB that a tar reader takes.
	maxExtents = 24_000
)

// extent is a part of a file that is not a hole. It begins at a multiple of blockSize.
type extent struct{ offset, length int64 }

func (x extent) end() int64 { return x.offset + x.length }

func lengthOf(extents []extent) (n int64) {
	for _, x := range extents {
		n += x.length
	}
	return n
}

// extentsOf finds the data in a file's first size bytes.
func extentsOf(f *os.File, size int64) ([]extent, error) {
	if size < minSparse {
		return []extent{{0, size}}, nil
	}
	var all []extent
	for at := int64(0); at < size; {
		start, err := f.Seek(at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) || err == nil && start >= size {
			break
		}
		if err != nil {
			return nil, err
		}
		end, err := f.Seek(start, unix.SEEK_HOLE)
		if errors.Is(err, unix.ENXIO) {
			break // the file has shrunk
		}
		if err != nil {
			return nil, err
		}
		start -= start % blockSize
		blocks := max((end-start-1)/blockSize+1, 1)
		length := min(blocks*blockSize, size-start)
		if len(all) == maxExtents-1 {
			length = size - start
		}
		all = append(all, extent{start, length})
		at = start + length
	}
	return all, nil
}

func allZero(p []byte) bool {
	return len(p) == 0 || p[0] == 0 && bytes.Equal(p[1:], p[:len(p)-1])
}

// contentSum hashes a file's content. It leaves out blocks of zeros, so a hole and written zeros hash alike.
type contentSum struct{ digest xxhash.Digest }

func newContentSum() *contentSum {
	s := &contentSum{}
	s.digest.Reset()
	return s
}

// add takes the pieces in order. offset is a multiple of blockSize.
func (s *contentSum) add(offset int64, piece []byte) {
	var place [8]byte
	for block := range slices.Chunk(piece, blockSize) {
		if !allZero(block) {
			binary.LittleEndian.PutUint64(place[:], uint64(offset))
			_, _ = s.digest.Write(place[:]) // a hash never fails
			_, _ = s.digest.Write(block)
		}
		offset += blockSize
	}
}

func (s *contentSum) value() uint64 { return s.digest.Sum64() }

// mayHaveWriter reports false only if no process has the file open or mapped for writing, which is when the kernel
// grants a read lease. A write to a mapped page that is already dirty changes none of the file's times.
func mayHaveWriter(f *os.File) bool {
	if _, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return true
	}
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file ends it too
	return false
}
