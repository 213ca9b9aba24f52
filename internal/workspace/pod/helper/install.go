package helper

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox/inside"
)

// install is the init container. Nothing of the other image runs until it has ended well.
func install() error {
	if len(os.Args) != 5 {
		return inside.ErrArguments
	}
	probe, runtime := os.Args[2], os.Args[4]
	within, err := time.ParseDuration(os.Args[3])
	if err != nil {
		return err
	}
	if err := copyPrograms(runtime); err != nil {
		return err
	}
	err = awaitShut(probe, within)
	if errors.Is(err, link.ErrOpen) {
		os.Exit(link.ExitOpened)
	}
	return err
}

// copyPrograms copies Parley, and every version of a runtime.
func copyPrograms(runtime string) error {
	wanted := []string{link.Binary}
	installed, _ := os.ReadDir(link.Runtimes) // a runtime that is missing is reported when it is started
	for _, folder := range installed {
		if strings.HasPrefix(folder.Name(), runtime+"-") {
			wanted = append(wanted, filepath.Join(link.Runtimes, folder.Name()))
		}
	}
	for _, top := range wanted {
		if err := filepath.WalkDir(top, installEntry); err != nil {
			return err
		}
	}
	return nil
}

func installEntry(from string, entry fs.DirEntry, err error) error {
	if err != nil {
		return err
	}
	to := link.InstallTo + strings.TrimPrefix(from, link.Installed)
	switch entry.Type() {
	case fs.ModeDir:
		return os.MkdirAll(to, 0o755)
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	default:
		return copyFile(from, to)
	}
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm())
	if err != nil {
		return err
	}
	defer target.Close()
	if _, err := io.Copy(target, source); err != nil {
		return err
	}
	return target.Close()
}
