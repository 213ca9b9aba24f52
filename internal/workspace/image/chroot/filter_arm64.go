package chroot

import "golang.org/x/sys/unix"

const native = unix.AUDIT_ARCH_AARCH64

// arm64 has neither chown nor lchown.
var olderOwnerCalls []uint32
