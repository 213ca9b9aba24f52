package server

import (
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"parley/internal/app/config"
	"parley/internal/gateway/connector"
	"parley/internal/runtime"
	"parley/internal/runtime/acp"
	"parley/internal/runtime/claude"
	"parley/internal/runtime/codex"
	"parley/internal/runtime/pinned"
	"parley/internal/workspace/snapshot"
	"parley/internal/workspace/snapshot/s3"
	"parley/internal/workspace/worker"
)

// Program is a runtime that Parley can install and drive.
type Program struct {
	pinned.Release
	// Optional is installed only when it is asked for.
	Optional bool
	adapt    func(path string) runtime.Runtime
}

// Programs lists them all.
var Programs = []Program{
	{Release: claude.Release, adapt: claude.New},
	{Release: codex.Release, adapt: codex.New},
	{Release: acp.OpenCodeRelease, Optional: true, adapt: openCode},
}

func openCode(path string) runtime.Runtime { return acp.OpenCode(path) }

// RuntimesDir is where the pinned programs are kept below a folder.
func RuntimesDir(dir string) string { return filepath.Join(dir, "runtimes") }

func findRuntimes(cfg *config.Config) map[string]runtime.Runtime {
	found := map[string]runtime.Runtime{}
	for _, p := range Programs {
		path := p.find(cfg)
		if path == "" {
			continue
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			found[p.Name] = p.adapt(resolved)
		}
	}
	for name, r := range cfg.Runtimes {
		if config.ProviderOf(name) == "" {
			found[name] = acp.Runtime{Command: r.Command}
		}
	}
	return found
}

func programPath(cfg *config.Config, runtime string) string {
	if i := slices.IndexFunc(Programs, func(p Program) bool { return p.Name == runtime }); i >= 0 {
		return Programs[i].find(cfg)
	}
	return cfg.Runtimes[runtime].Program
}

// find prefers the configured path, then a pinned copy in the data folder or beside this binary, then PATH.
func (p Program) find(cfg *config.Config) string {
	if path := cfg.Runtimes[p.Name].Program; path != "" {
		return path
	}
	if path := p.Pinned(cfg.DataDir); path != "" {
		return path
	}
	if path, err := exec.LookPath(p.Name); err == nil {
		return path
	}
	return ""
}

// Pinned returns the path of the pinned copy, or "" if there is none.
func (p Program) Pinned(dataDir string) string {
	self, _ := os.Executable()
	for _, dir := range []string{dataDir, filepath.Dir(self)} {
		if path, ok := p.Find(RuntimesDir(dir)); ok {
			return path
		}
	}
	return ""
}

// openBlobStore returns nil if snapshots are kept in the data folder.
func openBlobStore(s config.Snapshots) (snapshot.BlobStore, error) {
	switch {
	case s.Folder != "":
		return snapshot.Folder(s.Folder), nil
	case s.Bucket != "":
		return s3.New(s.Options)
	}
	return nil, nil
}

func newDialer(l *worker.Launcher, log *slog.Logger) *connector.Dialer {
	return &connector.Dialer{
		Transport: l.Transport,
		Sandbox:   l.Sandbox,
		Egress:    l.Egress,
		Dir:       filepath.Join(l.Dir, "scratch"),
		CacheDir:  filepath.Join(l.Dir, "mcp-cache"),
		Refused: func(server, entry string) {
			const warning = "an MCP server's sandbox refused a host; to allow it, add it to that server's `network`"
			log.Warn(warning, "server", server, "host", entry)
		},
	}
}
