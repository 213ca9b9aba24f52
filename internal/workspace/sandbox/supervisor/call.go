package supervisor

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notice is the kernel's seccomp_notif.
type notice struct {
	ID            uint64
	Thread, Flags uint32
	Number, Arch  uint32
	Pointer       uint64
	Args          [6]uint64
}

// call is a system call that waits for its answer.
type call struct {
	notice
	// listener is the filter's descriptor, which takes the answer.
	listener int
}

var (
	// errOnward leaves a call to the kernel, and so to Landlock.
	errOnward = errors.New("onward")
	// errGiven says that the call has returned a descriptor.
	errGiven = errors.New("given")
)

func ioctl[T any](fd int, request uintptr, arg *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(arg))); errno != 0 {
		return errno
	}
	return nil
}

func (c call) answer(err error) {
	response := struct {
		ID, Value    uint64
		Error, Flags int32
	}{ID: c.ID}
	switch {
	case errors.Is(err, errGiven):
		return
	case errors.Is(err, errOnward):
		response.Flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case err != nil:
		errno := unix.EACCES
		errors.As(err, &errno)
		response.Error = -int32(errno)
	}
	_ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &response) // the caller may have been killed
}

// give has the call return a copy of fd.
func (c call) give(fd int, flags uint64) error {
	request := struct {
		ID                        uint64
		Flags, From, To, NewFlags uint32
	}{ID: c.ID, Flags: unix.SECCOMP_ADDFD_FLAG_SEND, From: uint32(fd), NewFlags: uint32(flags & unix.O_CLOEXEC)}
	if err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &request); err != nil {
		return err
	}
	return errGiven
}

// bytes reads up to n bytes of the caller's memory.
func (c call) bytes(at uint64, n int) []byte {
	data := make([]byte, n)
	local := unix.Iovec{Base: &data[0], Len: uint64(n)}
	n, err := unix.ProcessVMReadv(int(c.Thread), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(at), Len: n}}, 0)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSYS) {
		n = c.readThroughProc(data, at)
	}
	return data[:max(n, 0)]
}

// readThroughProc is the slower way, for a container whose seccomp profile lacks process_vm_readv, as containerd 1.6's
// does. The kernel checks the same permission for both.
func (c call) readThroughProc(data []byte, at uint64) int {
	fd, err := unix.Open(fmt.Sprintf("/proc/%d/mem", c.Thread), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	n, _ := unix.Pread(fd, data, int64(at)) // a bad address reads as nothing
	return n
}

func (c call) text(at uint64) string { return unix.ByteSliceToString(c.bytes(at, unix.PathMax)) }

func (c call) descriptor(fd int32) string {
	if fd == unix.AT_FDCWD {
		return fmt.Sprintf("/proc/%d/cwd", c.Thread)
	}
	return fmt.Sprintf("/proc/%d/fd/%d", c.Thread, fd)
}

// resolve gives the supervisor's path for one that the caller named from the folder dir. An empty path is dir itself.
func (c call) resolve(dir int32, path string) string {
	if rest, ok := strings.CutPrefix(path, "/proc/self/"); ok {
		return fmt.Sprintf("/proc/%d/%s", c.Thread, rest)
	}
	switch {
	case path == "":
		return c.descriptor(dir)
	case path[0] != '/':
		return c.descriptor(dir) + "/" + path
	default:
		return path
	}
}

func ownDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
