package box

import (
	"fmt"
	"path/filepath"
	"slices"
	"sync"
)

// A confined program finds the gateway at GatewayAddress, which has the port GatewayPort.
const (
	GatewayAddress = "127.0.0.1:3128"
	GatewayPort    = 3128
)

// Path is the system's part of a confined program's PATH.
const Path = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

// StandIns gives the content of the files that take the place of those in the host's /etc that name its people and its
// network.
func StandIns(uid, gid int, home string) map[string]string {
	return map[string]string{
		"passwd":        fmt.Sprintf("agent:x:%d:%d:Agent:%s:/bin/bash\n", uid, gid, home),
		"group":         fmt.Sprintf("agent:x:%d:\n", gid),
		"hosts":         "127.0.0.1 localhost sandbox\n",
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
	}
}

// KeepingPath makes an /etc/profile leave the program's PATH first. Codex runs each command in a login shell, and
// Debian's profile replaces PATH.
func KeepingPath(profile string) string {
	return "parley_path=$PATH\n" + profile + `
[ "$PATH" = "$parley_path" ] || PATH=$parley_path:$PATH
unset parley_path
`
}

// Hidden holds the paths that stay unreadable even where a system folder or a mount holds them.
type Hidden struct {
	mu    sync.Mutex
	paths []string
}

// Hide adds paths, for the boxes that open from now on.
func (h *Hidden) Hide(paths ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.paths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.paths, paths))))
}

// Paths lists the hidden paths that exist.
func (h *Hidden) Paths() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Real(h.paths...)
}

// Real follows the links in paths, and leaves out those that do not exist.
func Real(paths ...string) (found []string) {
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			found = append(found, path)
		}
	}
	return found
}
