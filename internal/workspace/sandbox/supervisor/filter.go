package supervisor

import (
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

type program = []bpf.Instruction

var (
	allowed = program{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}}
	passed  = program{bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}}
	denied  = returns(unix.EPERM)
	absent  = returns(unix.ENOSYS)
	ignored = returns(0)
)

func returns(errno unix.Errno) program {
	return program{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// The offsets of a call's parts.
const number, arch = 0, 4

func arg(i uint32) uint32 { return 16 + 8*i }

func when(offset uint32, test bpf.JumpTest, value uint32, then, otherwise program) program {
	load := bpf.LoadAbsolute{Off: offset, Size: 4}
	jump := bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}
	return slices.Concat(program{load, jump}, then, otherwise)
}

// onItself allows a call whose argument is 0, which names the caller.
func onItself(i uint32) program { return when(arg(i), bpf.JumpEqual, 0, allowed, denied) }

// opens passes on the calls that only read a file.
func opens(flags uint32) program {
	const notJustReading = unix.O_RDWR | unix.O_CREAT | unix.O_DIRECTORY | unix.O_PATH
	// Both access bits together ask for neither, which Landlock does not check.
	withWriteBit := when(arg(flags), bpf.JumpBitsSet, unix.O_RDWR, denied, allowed)
	withoutWriteBit := when(arg(flags), bpf.JumpBitsSet, notJustReading, allowed, passed)
	return when(arg(flags), bpf.JumpBitsSet, unix.O_WRONLY, withWriteBit, withoutWriteBit)
}

// sends refuses a send that would connect.
func sends(flags uint32) program {
	return when(arg(flags), bpf.JumpBitsSet, unix.MSG_FASTOPEN, returns(unix.EOPNOTSUPP), allowed)
}

type rule struct {
	then  program
	calls []uint32
}

func on(then program, calls ...uint32) rule { return rule{then, calls} }

func rules() []rule {
	onlyUnix := when(arg(0), bpf.JumpEqual, unix.AF_UNIX, allowed, denied)
	return append(olderCalls(),
		on(passed, unix.SYS_SOCKET, unix.SYS_BIND, unix.SYS_CONNECT),
		on(passed, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_UTIMENSAT),
		on(opens(2), unix.SYS_OPENAT),
		on(sends(3), unix.SYS_SENDTO, unix.SYS_SENDMMSG),
		on(sends(2), unix.SYS_SENDMSG),
		// A datagram can be sent to any path.
		on(when(arg(1), bpf.JumpBitsSet, unix.SOCK_DGRAM, denied, onlyUnix), unix.SYS_SOCKETPAIR),
		// All the program's files are its own already.
		on(ignored, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT),
		// The program's memory must stay readable by the supervisor.
		on(when(arg(0), bpf.JumpEqual, unix.PR_SET_DUMPABLE, ignored, allowed), unix.SYS_PRCTL),
		on(returns(unix.EOPNOTSUPP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR),
		on(returns(unix.EOPNOTSUPP), unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR),

		// These reach any process of the same user.
		on(onItself(0), unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY),
		on(onItself(0), unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER),
		on(when(arg(0), bpf.JumpEqual, unix.PRIO_PROCESS, onItself(1), denied), unix.SYS_SETPRIORITY),
		on(denied, unix.SYS_IOPRIO_SET),

		// These are shared with the host, watch any folder, or go round the filter.
		on(absent, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL),
		on(absent, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL),
		on(absent, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL),
		on(absent, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		on(absent, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		on(absent, unix.SYS_SYSLOG, unix.SYS_OPENAT2, unix.SYS_INOTIFY_INIT1, unix.SYS_FANOTIFY_INIT),
		on(absent, unix.SYS_IO_URING_SETUP, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN),
	)
}

// loadFilter binds the calling thread, and returns the descriptor on which its calls arrive.
func loadFilter() (int, error) {
	// Calls that are newer than the rules are absent.
	tooNew := when(number, bpf.JumpGreaterThan, unix.SYS_FCHMODAT2, absent, nil)
	all := when(arch, bpf.JumpNotEqual, native, absent, tooNew)
	for _, r := range rules() {
		for _, call := range r.calls {
			all = append(all, when(number, bpf.JumpEqual, call, r.then, nil)...)
		}
	}
	raw, err := bpf.Assemble(append(all, allowed...))
	if err != nil {
		return 0, err
	}
	loaded := unix.SockFprog{Len: uint16(len(raw)), Filter: (*unix.SockFilter)(unsafe.Pointer(&raw[0]))}
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&loaded)))
	if errno != 0 {
		return 0, fmt.Errorf("load the seccomp filter: %w", errno)
	}
	// It only saves time: the caller and the supervisor then take turns on one core.
	_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return int(fd), nil
}
