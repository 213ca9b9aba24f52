package supervisor

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxOwnPath is longer than any path that openToRead opens itself.
const maxOwnPath = 64

// openToRead opens the sandbox's own /etc files, and what procFile allows. It leaves other paths to Landlock.
func (s *supervisor) openToRead(c call, pathAddress, flags uint64) error {
	asked := unix.ByteSliceToString(c.bytes(pathAddress, maxOwnPath))
	path, ok := s.etcFile(asked)
	if !ok {
		path, ok = procFile(asked, int(c.Thread))
	}
	if !ok {
		return errOnward
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return c.give(fd, flags)
}

// etcFile gives the stand-in for a file in /etc that exists and that the rules do not allow.
func (s *supervisor) etcFile(path string) (string, bool) {
	if filepath.Dir(path) != "/etc" {
		return "", false
	}
	if target, err := filepath.EvalSymlinks(path); err != nil || slices.Contains(s.Read, target) {
		return "", false
	}
	standIn := filepath.Join(s.Etc, filepath.Base(path))
	if unix.Access(standIn, unix.F_OK) != nil {
		// Programs take an empty file better than a refusal.
		return os.DevNull, true
	}
	return standIn, true
}

// ifWritable finds a file as the caller would, and acts on it if it is in a folder that the caller may write.
func (s *supervisor) ifWritable(c call, dir int32, path string, flags uint64, act func(fd int) error) error {
	if path == "" && flags&unix.AT_EMPTY_PATH == 0 {
		return unix.ENOENT
	}
	how := unix.O_PATH | unix.O_CLOEXEC
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 && path != "" {
		how |= unix.O_NOFOLLOW
	}
	fd, err := unix.Open(c.resolve(dir, path), how, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	found, _ := os.Readlink(ownDescriptor(fd))
	if !slices.ContainsFunc(s.Write, func(folder string) bool { return strings.HasPrefix(found+"/", folder+"/") }) {
		return unix.EACCES
	}
	return act(fd)
}

func (s *supervisor) chmod(c call, dir int32, path string, mode, flags uint64) error {
	return s.ifWritable(c, dir, path, flags, func(fd int) error {
		return unix.Chmod(ownDescriptor(fd), uint32(mode)&0o1777)
	})
}

// touch is utimensat.
func (s *supervisor) touch(c call) error {
	dir, pathAddress, timesAddress, flags := int32(c.Args[0]), c.Args[1], c.Args[2], c.Args[3]
	var times []unix.Timespec
	if timesAddress != 0 {
		times = make([]unix.Timespec, 2)
		if _, err := binary.Decode(c.bytes(timesAddress, binary.Size(times)), binary.NativeEndian, times); err != nil {
			return unix.EFAULT
		}
	}
	if pathAddress == 0 {
		flags |= unix.AT_EMPTY_PATH
	}
	return s.ifWritable(c, dir, c.text(pathAddress), flags, func(fd int) error {
		return unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH)
	})
}
