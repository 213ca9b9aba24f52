package sandbox

import (
	"errors"
	"os"
	"path"
	"syscall"
)

// Plant writes "dir/name" in one of a box's folders, as the agent's own, in place of whatever the agent left there.
// It is for use while nothing runs in the box.
func Plant(folder, file string, content []byte) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Stat(".")
	if err != nil {
		return err
	}
	owner, dir := info.Sys().(*syscall.Stat_t), path.Dir(file)
	if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
		if err := errors.Join(root.RemoveAll(dir), root.Mkdir(dir, 0o700)); err != nil {
			return err
		}
	}
	return errors.Join(root.Chmod(dir, 0o700), root.RemoveAll(file), root.WriteFile(file, content, 0o600),
		root.Lchown(dir, int(owner.Uid), int(owner.Gid)), root.Lchown(file, int(owner.Uid), int(owner.Gid)))
}
