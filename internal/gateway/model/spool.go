package model

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	// maxRequest is above what any provider takes.
	maxRequest = 64 << 20
	// maxInMemory is the largest request that is held in memory. A larger one is held in a file.
	maxInMemory = 2 << 20
)

var (
	errLongRequest = fmt.Errorf("the request is over %d MiB", maxRequest>>20)
	errNoRoom      = errors.New("the server's disk could not hold the request")
)

// spool keeps what is written to it: in memory while that is small, and then in a file in the scratch folder.
type spool struct {
	scratch string
	size    int64
	memory  []byte
	file    *os.File
}

// newSpool takes the size that is expected, which is negative if it is not known.
func newSpool(scratch string, expected int64) *spool {
	return &spool{scratch: scratch, memory: make([]byte, 0, min(max(expected, 0), maxInMemory))}
}

func (s *spool) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	if s.size > maxRequest {
		return 0, errLongRequest
	}
	if s.size <= maxInMemory {
		s.memory = append(s.memory, p...)
		return len(p), nil
	}
	if s.file == nil && s.moveToFile() != nil {
		return 0, errNoRoom
	}
	if _, err := s.file.Write(p); err != nil {
		return 0, errNoRoom
	}
	return len(p), nil
}

func (s *spool) moveToFile() (err error) {
	s.file, err = os.CreateTemp(s.scratch, "call-")
	if err != nil {
		return err
	}
	// Without a name, the file does not outlast a crash.
	_ = os.Remove(s.file.Name())
	_, err = s.file.Write(s.memory)
	s.memory = nil
	return err
}

// section reads a part of what has been written.
func (s *spool) section(from, to int64) *io.SectionReader {
	if s.file != nil {
		return io.NewSectionReader(s.file, from, to-from)
	}
	return io.NewSectionReader(bytes.NewReader(s.memory), from, to-from)
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
