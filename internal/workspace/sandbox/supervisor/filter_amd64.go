package supervisor

import "golang.org/x/sys/unix"

const native, sysOpen, sysChmod = unix.AUDIT_ARCH_X86_64, unix.SYS_OPEN, unix.SYS_CHMOD

func olderCalls() []rule {
	return []rule{
		on(opens(1), sysOpen), on(passed, sysChmod), on(ignored, unix.SYS_CHOWN, unix.SYS_LCHOWN),
		on(absent, unix.SYS_UTIME, unix.SYS_UTIMES, unix.SYS_FUTIMESAT, unix.SYS_INOTIFY_INIT),
	}
}
