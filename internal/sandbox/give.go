package sandbox

import (
	"errors"
	"os"
	"syscall"
)

// Give makes files that the server wrote in one of a box's folders the agent's own.
func Give(folder *os.Root, names ...string) error {
	info, err := folder.Stat(".")
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	for _, name := range names {
		err = errors.Join(err, folder.Lchown(name, int(owner.Uid), int(owner.Gid)))
	}
	return err
}
