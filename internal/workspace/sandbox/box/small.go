package box

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// These bound a small part of the host's configuration.
const (
	smallEntries = 12
	smallBytes   = 16 << 10
)

var errNotSmall = errors.New("not small")

// HostEntry is one of the host's folders, files or links.
type HostEntry struct {
	Path string
	Mode fs.FileMode
	// Content is a file's, or a link's target.
	Content string
}

// readSmall gives a file, or a folder and then all that is in it. It fails if that is not small.
func readSmall(top string) (entries []HostEntry, _ error) {
	var size int64
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if !info.IsDir() {
			size += info.Size()
		}
		if size > smallBytes || len(entries) == smallEntries {
			return errNotSmall
		}
		content, err := readContent(path, info)
		entries = append(entries, HostEntry{Path: path, Mode: info.Mode(), Content: content})
		return err
	})
	return entries, err
}

func readContent(path string, info fs.FileInfo) (string, error) {
	switch {
	case info.Mode().IsRegular():
		content, err := os.ReadFile(path)
		return string(content), err
	case info.Mode().Type() == fs.ModeSymlink:
		return os.Readlink(path)
	default:
		return "", nil
	}
}
