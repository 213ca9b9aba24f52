package image

import (
	"io/fs"
	"os"
)

// folderMode and fileMode let the agent read all of a root, whoever owns it, and the server remove it.
const folderMode = 0o755

func fileMode(given fs.FileMode) fs.FileMode {
	if given&0o111 != 0 {
		return 0o755
	}
	return 0o644
}

// makeSafe gives a root in which programs have run the form of one that was only unpacked.
func makeSafe(dir string, limits Limits) error {
	if err := os.Chmod(dir, folderMode); err != nil {
		return err
	}
	count := tally{limits: limits}
	return walkRoot(dir, func(t tree, name string, info fs.FileInfo) error {
		if len(name) > maxPathBytes {
			return errLongPath
		}
		if err := count.add(info.Size()); err != nil {
			return err
		}
		switch mode := info.Mode(); {
		case mode == fs.ModeDir|folderMode, mode == fileMode(mode), mode&fs.ModeSymlink != 0:
			return nil
		case mode.IsDir():
			return t.Chmod(name, folderMode)
		case mode.IsRegular():
			return t.Chmod(name, fileMode(mode))
		default:
			return t.Remove(name)
		}
	})
}

// giveTo makes all of a root a user's.
func giveTo(dir string, owner int) error {
	return walkRoot(dir, func(t tree, name string, _ fs.FileInfo) error { return t.Lchown(name, owner, owner) })
}

func walkRoot(dir string, visit func(t tree, name string, info fs.FileInfo) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	t := tree{Root: root}
	return t.walk(".", func(name string, info fs.FileInfo) error { return visit(t, name, info) })
}
