package box

import (
	"fmt"
	"os"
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

// System is what ordinary tools need of the host. Of /etc/ssl it leaves out the private keys.
var System = sync.OnceValue(func() []string {
	return slices.Concat([]string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/os-release",
		"/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates", "/etc/protocols", "/etc/services",
	}, matching("/etc/python3*"), matching("/etc/java-*"))
})

func matching(pattern string) []string {
	found, _ := filepath.Glob(pattern) // the patterns are sound
	return found
}

// WriteEtc fills dir/etc with stand-ins for the host's files that name its people and its network.
func WriteEtc(dir string, uid, gid int, home string) error {
	etc := filepath.Join(dir, "etc")
	if err := os.MkdirAll(etc, 0o700); err != nil {
		return err
	}
	files := map[string]string{
		"passwd": fmt.Sprintf("agent:x:%d:%d:Agent:%s:/bin/bash\n", uid, gid, home),
		"group":  fmt.Sprintf("agent:x:%d:\n", gid),
		"hosts":  "127.0.0.1 localhost sandbox\n",
	}
	for name, content := range files {
		path := filepath.Join(etc, name)
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
		// The agent may be another user, whatever the server's umask is.
		if err := os.Chmod(path, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Hidden holds the paths that stay unreadable even where a system folder or a mount holds them.
type Hidden struct {
	mu    sync.Mutex
	paths []string
}

// Hide adds paths, for the programs that start from now on.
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
