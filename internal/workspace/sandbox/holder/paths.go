package holder

import (
	"errors"
	"os"
	"syscall"
)

var errLink = errors.New("a link or a file is in the way")

// parent returns "" for a name in the root folder.
func parent(path string) string {
	for i := len(path) - 1; i > 0; i-- {
		if path[i] == '/' {
			return path[:i]
		}
	}
	return ""
}

// existsPlainly reports whether a path exists, with no link in it.
func existsPlainly(path string) bool {
	if path == "" || path == Stage {
		return true
	}
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() != os.ModeSymlink && existsPlainly(parent(path))
}

// makeFolders makes a folder and its parents, and follows no link.
func makeFolders(path string) error {
	if path == "" || path == Stage {
		return nil
	}
	if err := makeFolders(parent(path)); err != nil {
		return err
	}
	return makeFolder(path)
}

// makeFolder is for a path whose parent makeFolders has made.
func makeFolder(path string) error {
	var info syscall.Stat_t
	if err := syscall.Lstat(path, &info); err != nil {
		return syscall.Mkdir(path, 0o755)
	}
	if info.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		return errLink
	}
	return nil
}

// makeFile fails if the name is taken, even by a link.
func makeFile(path, content string, mode uint32) error {
	fd, err := syscall.Open(path, syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL|syscall.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	_, err = syscall.Write(fd, []byte(content))
	return err
}

// makeMountPoint makes a target of the source's kind, unless there is one.
func makeMountPoint(source, target string) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return makeFolder(target)
	case existsPlainly(target):
		return nil
	default:
		return makeFile(target, "", 0o644)
	}
}
