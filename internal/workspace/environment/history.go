package environment

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"syscall"

	"parley/internal/gateway/git"
	"parley/internal/workspace/sandbox"
)

// moveHistory moves each checkout's git objects to the history folder, and leaves an alternate that leads there. Git
// touches a pack whenever it writes an object that the pack has, and on an overlay that would copy the whole pack.
// Nothing may be running in dir.
func moveHistory(dir string, repos []git.Repo) error {
	top, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer top.Close()
	work, err := top.Stat("work")
	if err != nil {
		return err
	}
	m := mover{top: top, owner: work.Sys().(*syscall.Stat_t)}
	if err := m.mkdir(sandbox.History); err != nil {
		return err
	}
	for _, repo := range repos {
		if err := m.moveObjects(path.Join("work", repo.Dir, ".git")); err != nil {
			return err
		}
	}
	return nil
}

// mover leaves its files to the agent, who is not the server's user when the server is root.
type mover struct {
	top   *os.Root
	owner *syscall.Stat_t
	moved int
}

// moveObjects does one git folder, and its submodules' folders.
func (m *mover) moveObjects(gitDir string) error {
	objects := path.Join(gitDir, "objects")
	// Setup may have put anything here. An alternate of its own would not survive the move.
	if !m.isPlainFolder(objects) || m.exists(path.Join(objects, "info/alternates")) {
		return nil
	}
	shared := path.Join(sandbox.History, strconv.Itoa(m.moved))
	m.moved++
	if err := m.top.Rename(objects, shared); err != nil {
		return err
	}
	for _, folder := range []string{objects, objects + "/info", objects + "/pack"} {
		if err := m.mkdir(folder); err != nil {
			return err
		}
	}
	relative, err := filepath.Rel(objects, shared)
	if err != nil {
		return err
	}
	alternates := objects + "/info/alternates"
	if err := m.top.WriteFile(alternates, []byte(relative+"\n"), 0o644); err != nil {
		return err
	}
	if err := m.giveToAgent(alternates); err != nil {
		return err
	}
	return m.moveModules(path.Join(gitDir, "modules"))
}

// moveModules finds the git folders below a folder. A submodule's name may have slashes.
func (m *mover) moveModules(folder string) error {
	if !m.isPlainFolder(folder) {
		return nil
	}
	if m.exists(path.Join(folder, "HEAD")) {
		return m.moveObjects(folder)
	}
	entries, err := fs.ReadDir(m.top.FS(), folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := m.moveModules(path.Join(folder, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// isPlainFolder reports whether a path is a folder, with no link on the way.
func (m *mover) isPlainFolder(name string) bool {
	info, err := m.top.Lstat(name)
	return err == nil && info.IsDir() && (name == "work" || m.isPlainFolder(path.Dir(name)))
}

func (m *mover) exists(name string) bool {
	_, err := m.top.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

func (m *mover) mkdir(name string) error {
	if err := m.top.Mkdir(name, 0o755); err != nil {
		return err
	}
	return m.giveToAgent(name)
}

func (m *mover) giveToAgent(name string) error {
	return m.top.Lchown(name, int(m.owner.Uid), int(m.owner.Gid))
}
