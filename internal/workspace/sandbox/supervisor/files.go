package supervisor

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	ofMachine = regexp.MustCompile(`^/proc/(cpuinfo|meminfo|stat|uptime|loadavg|filesystems|sys/kernel/(osrelease|pid_max|random/uuid)|sys/vm/(overcommit_memory|mmap_min_addr))$`)
	ofProcess = regexp.MustCompile(`^/proc/(self|\d+)((?:/task/\d+)?/(?:stat|statm|status|cmdline|comm|maps|limits|auxv|children))$`)
	parentOf  = regexp.MustCompile(`\nTgid:\s(\d+)\n(?s:.*)\nPPid:\s(\d+)\n`)
)

// read opens the sandbox's own /etc files, and of /proc only what is about the hardware or the sandbox's own processes.
func (w *Supervisor) read(c call, at, flags uint64) error {
	path := unix.ByteSliceToString(c.bytes(at, 64))
	switch m := ofProcess.FindStringSubmatch(path); {
	case filepath.Dir(path) == "/etc":
		if target, absent := filepath.EvalSymlinks(path); absent != nil || slices.Contains(w.Read, target) {
			return errOnward
		}
		// The rest are empty, which programs take better than a refusal.
		if path = filepath.Join(w.Etc, filepath.Base(path)); unix.Access(path, unix.F_OK) != nil {
			path = os.DevNull
		}
	case m != nil && m[1] == "self":
		self, _ := kin(strconv.Itoa(int(c.Thread)))
		path = "/proc/" + self + m[2]
	case m != nil && descends(m[1]), ofMachine.MatchString(path):
	default:
		return errOnward
	}
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return c.give(fd, flags)
}

// kin gives a thread's process and its parent.
func kin(thread string) (process, parent string) {
	status, _ := os.ReadFile("/proc/" + thread + "/status")
	if m := parentOf.FindSubmatch(status); m != nil {
		return string(m[1]), string(m[2])
	}
	return "0", "0"
}

func descends(process string) bool {
	_, parent := kin(process)
	return parent == strconv.Itoa(os.Getpid()) || parent != "0" && descends(parent)
}

// within finds a file as the caller would, and acts on it if it is in a folder that the caller may write.
func (w *Supervisor) within(c call, dir int32, path string, flags uint64, act func(fd int) error) error {
	how := unix.O_PATH | unix.O_CLOEXEC
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 && path != "" {
		how |= unix.O_NOFOLLOW
	}
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		path = fmt.Sprintf("/proc/%d/%s", c.Thread, rest)
	} else if path == "" && flags&unix.AT_EMPTY_PATH == 0 {
		return unix.ENOENT
	} else if path == "" {
		path = c.descriptor(dir)
	} else if path[0] != '/' {
		path = c.descriptor(dir) + "/" + path
	}
	fd, err := unix.Open(path, how, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	found, _ := os.Readlink(own(fd))
	if !slices.ContainsFunc(w.Write, func(folder string) bool { return strings.HasPrefix(found+"/", folder+"/") }) {
		return unix.EACCES
	}
	return act(fd)
}

func (w *Supervisor) chmod(c call, dir int32, path string, mode, flags uint64) error {
	return w.within(c, dir, path, flags, func(fd int) error { return unix.Chmod(own(fd), uint32(mode)&0o1777) })
}

// touch is utimensat.
func (w *Supervisor) touch(c call) error {
	var times []unix.Timespec
	if c.Args[2] != 0 {
		times = make([]unix.Timespec, 2)
		if _, err := binary.Decode(c.bytes(c.Args[2], binary.Size(times)), binary.NativeEndian, times); err != nil {
			return unix.EFAULT
		}
	}
	if c.Args[1] == 0 {
		c.Args[3] |= unix.AT_EMPTY_PATH
	}
	return w.within(c, int32(c.Args[0]), c.text(c.Args[1]), c.Args[3], func(fd int) error { return unix.UtimesNanoAt(fd, "", times, unix.AT_EMPTY_PATH) })
}
