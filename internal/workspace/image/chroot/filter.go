package chroot

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ownerCalls give a file or a process to another user.
var ownerCalls = []uint32{
	unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SETGROUPS, unix.SYS_CAPSET,
	unix.SYS_SETUID, unix.SYS_SETREUID, unix.SYS_SETRESUID, unix.SYS_SETFSUID,
	unix.SYS_SETGID, unix.SYS_SETREGID, unix.SYS_SETRESGID, unix.SYS_SETFSGID,
}

// ignoreOtherUsers has those calls succeed and do nothing, for the calling thread and what it runs.
func ignoreOtherUsers() error {
	const (
		load   = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifIs   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		finish = unix.BPF_RET | unix.BPF_K
		// The offsets of a call's parts.
		number, arch = 0, 4
	)
	allow := unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ALLOW}
	succeed := unix.SockFilter{Code: finish, K: unix.SECCOMP_RET_ERRNO}
	filter := []unix.SockFilter{{Code: load, K: arch}, {Code: ifIs, K: native, Jt: 1}, allow, {Code: load, K: number}}
	for _, call := range slices.Concat(ownerCalls, olderOwnerCalls) {
		filter = append(filter, unix.SockFilter{Code: ifIs, K: call, Jf: 1}, succeed)
	}
	filter = append(filter, allow)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	return nil
}
