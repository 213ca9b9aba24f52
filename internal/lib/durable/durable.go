// Package durable makes changes to files outlast a power cut.
package durable

import (
	"os"
	"path/filepath"
)

// Sync waits until a file's content, or a folder's names, are on the disk.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// Rename moves a file that has been synced, and waits until its new name is on the disk.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}
