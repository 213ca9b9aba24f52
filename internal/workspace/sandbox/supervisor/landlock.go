package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"

	// The library's high-level package binds every thread, and the supervisor's own must stay free.
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// minABI is the first version of Landlock that keeps signals inside.
const minABI = 6

const (
	// allAccess has a bit for each right, and the last in minABI is for devices.
	allAccess   = ll.AccessFSIoctlDev<<1 - 1
	readAccess  = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSReadDir
	writeAccess = allAccess &^ (ll.AccessFSMakeChar | ll.AccessFSMakeBlock)
	// fileAccess is what applies to a file that is no folder.
	fileAccess = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile |
		ll.AccessFSTruncate | ll.AccessFSIoctlDev
)

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// Check says why this kernel will not do, if it will not.
func Check() error {
	if abi, err := ll.LandlockGetABIVersion(); err != nil || abi < minABI {
		return errors.New("it needs Linux 6.12 or later, with Landlock switched on")
	}
	return nil
}

// restrict binds the calling thread. It allows no TCP at all.
func restrict(r Rules) error {
	handled := ll.RulesetAttr{
		HandledAccessFS:  allAccess,
		HandledAccessNet: ll.AccessNetBindTCP | ll.AccessNetConnectTCP,
		Scoped:           ll.ScopeSignal | ll.ScopeAbstractUnixSocket,
	}
	return applyRules(handled, map[uint64][]string{
		readAccess:         r.Read,
		writeAccess:        slices.Concat(r.Write, devices),
		ll.AccessFSReadDir: append([]string{"/proc"}, r.List...),
	})
}

func applyRules(handled ll.RulesetAttr, pathsByAccess map[uint64][]string) error {
	ruleset, err := ll.LandlockCreateRuleset(&handled, 0)
	if err != nil {
		return fmt.Errorf("make Landlock rules: %w", err)
	}
	defer unix.Close(ruleset)
	for access, paths := range pathsByAccess {
		for _, path := range paths {
			if err := allow(ruleset, path, access); err != nil {
				return fmt.Errorf("allow %s: %w", path, err)
			}
		}
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return fmt.Errorf("apply Landlock rules: %w", err)
	}
	return nil
}

func allow(ruleset int, path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		access &= fileAccess
	}
	if access == 0 {
		return nil
	}
	return ll.LandlockAddPathBeneathRule(ruleset, &ll.PathBeneathAttr{AllowedAccess: access, ParentFd: fd}, 0)
}
