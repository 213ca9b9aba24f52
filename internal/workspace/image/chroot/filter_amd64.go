package chroot

import "golang.org/x/sys/unix"

const native = unix.AUDIT_ARCH_X86_64

var olderOwnerCalls = []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN}
