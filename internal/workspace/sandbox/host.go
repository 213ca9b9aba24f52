package sandbox

// This file is no part of the contract. It describes the host's folders, for the local implementations.

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Lasting names the folders under Spec.Dir that hold all that a conversation is to keep.
var Lasting = []string{"work", "home"}

// History names the folder, beside the working tree both on the host and inside, with the git objects that came with
// a base. It is in Spec.Base, or else it may be in Spec.Dir. It is read-only inside, because git would otherwise touch
// its packs, which copies them into the conversation's changes.
const History = "history"

// HistoryFolder is the host folder that holds the box's history, if it has one.
func (s Spec) HistoryFolder() string {
	if s.Base != "" {
		return filepath.Join(s.Base, History)
	}
	return filepath.Join(s.Dir, History)
}

// HostFolders gives a local box's folders on the host. Their content is hostile: open it through os.Root.
func (s Spec) HostFolders() Folders {
	return Folders{
		Work:    filepath.Join(s.Dir, "work"),
		Home:    filepath.Join(s.Dir, "home"),
		Turn:    filepath.Join(s.Dir, "turn"),
		Skills:  s.Skills,
		Login:   s.Login,
		Scratch: filepath.Join(s.Dir, "tmp"),
	}
}

// Writable lists the folders that the box's processes can write to.
func (f Folders) Writable() []string {
	return slices.DeleteFunc(f.Owned(), func(dir string) bool { return dir == f.Turn })
}

// Owned lists the folders that are this box's alone.
func (f Folders) Owned() []string {
	all := []string{f.Work, f.Home, f.Turn, f.Login, f.Scratch}
	return slices.DeleteFunc(all, func(dir string) bool { return dir == "" })
}

// Erase removes a host folder in which an agent may have locked others. Nothing may be running in it.
func Erase(folder string) error {
	if root, err := os.OpenRoot(folder); err == nil {
		defer root.Close()
		UnlockFolders(root, ".")
	}
	return os.RemoveAll(folder)
}

// UnlockFolders lets the server empty a folder and those below it, whatever modes an agent has given them.
func UnlockFolders(root *os.Root, name string) {
	_ = fs.WalkDir(root.FS(), name, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(name, 0o700) // a failure shows in the removal
		}
		return nil
	})
}
