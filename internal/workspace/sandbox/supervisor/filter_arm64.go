package supervisor

import "golang.org/x/sys/unix"

// arm64 has no open and no chmod, so those get numbers that the filter never passes.
const native, sysOpen, sysChmod = unix.AUDIT_ARCH_AARCH64, 1 << 20, 1 << 21

func olderCalls() []rule { return nil }
