package bwrap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

// blockers are the kernel settings that keep a user from making namespaces.
var blockers = []struct{ setting, value, fix string }{
	{"user/max_user_namespaces", "0", "run `sudo sysctl user.max_user_namespaces=15000`"},
	{"kernel/unprivileged_userns_clone", "0", "run `sudo sysctl kernel.unprivileged_userns_clone=1`"},
	{"kernel/apparmor_restrict_unprivileged_userns", "1", "give Parley an AppArmor profile, as docs/sandbox.md shows"},
}

// Probe runs a program in a real box under dir. An error names the cause and the fix.
func (s *Sandbox) Probe(ctx context.Context, dir string) error {
	if err := box.Probe(ctx, s, dir); err != nil {
		return fmt.Errorf("%w; %s", err, fix())
	}
	return nil
}

// ProbeOverlay says why a box under dir cannot be on a base, if it cannot.
func (s *Sandbox) ProbeOverlay(ctx context.Context, dir string) error {
	dir, err := os.MkdirTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	spec := sandbox.Spec{Dir: filepath.Join(dir, "box"), Base: filepath.Join(dir, "base"), Gateway: http.NotFoundHandler()}
	for _, name := range []string{"home", "work/folder/deleted"} {
		if err := os.MkdirAll(filepath.Join(spec.Base, name), 0o700); err != nil {
			return err
		}
	}
	b, err := s.Open(ctx, spec)
	if err != nil {
		return err
	}
	// An overlay mounts on a disk without extended attributes too, but cannot replace a folder there.
	err = b.EmptyFolder(ctx, sandbox.Work, "folder")
	return errors.Join(err, b.Close())
}

// ProbeRoot says why a box under dir cannot have a sandbox.Root, if it cannot.
func (s *Sandbox) ProbeRoot(ctx context.Context, dir string) error {
	dir, err := os.MkdirTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	root := sandbox.Root{Dir: filepath.Join(dir, "root")}
	if err := os.Mkdir(root.Dir, 0o755); err != nil {
		return err
	}
	b, err := s.Open(ctx, sandbox.Spec{Dir: dir, Root: root, Gateway: http.NotFoundHandler()})
	if err != nil {
		return err
	}
	return b.Close()
}

func fix() string {
	for _, b := range blockers {
		if value, _ := os.ReadFile("/proc/sys/" + b.setting); strings.TrimSpace(string(value)) == b.value {
			return b.fix
		}
	}
	return "bubblewrap needs user namespaces, which a container must be started with"
}
