// Package landlock confines agents where there are no user namespaces. They run as the server's user, among the
// host's paths.
package landlock

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/inside"
	"parley/internal/workspace/sandbox/supervisor"
)

// Sandbox starts boxes under package supervisor.
type Sandbox struct{ box.Hidden }

var _ sandbox.Sandbox = (*Sandbox)(nil)

// New checks the kernel. The paths in hide stay unreadable even where a system folder or a mount holds them.
func New(hide ...string) (*Sandbox, error) {
	s := &Sandbox{}
	s.Hide(hide...)
	return s, supervisor.Check()
}

// Open implements sandbox.Sandbox.
func (s *Sandbox) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	own := spec.HostFolders()
	b, err := box.Open(ctx, spec, box.Confinement{
		Inside:  own,
		Gateway: box.GatewayAddress,
		Path:    box.Path,
		Wrap:    func(c sandbox.Command) (*exec.Cmd, error) { return s.wrap(spec, c) },
	})
	if err != nil {
		return nil, err
	}
	if err := box.WriteEtc(spec.Dir, os.Getuid(), os.Getgid(), own.Home); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (s *Sandbox) wrap(spec sandbox.Spec, c sandbox.Command) (*exec.Cmd, error) {
	own := spec.HostFolders()
	shared := around(box.Real(slices.Concat(box.System(), spec.Mounts)...), s.Paths())
	rules, err := json.Marshal(supervisor.Rules{
		Read:  append(box.Real(own.Turn, own.Skills, cmp.Or(c.Package, c.Program)), shared...),
		Write: box.Real(own.Work, own.Home, own.Scratch, own.Login),
		Etc:   filepath.Join(spec.Dir, "etc"),
	})
	if err != nil {
		return nil, err
	}
	first := inside.Options{GatewayPort: box.GatewayPort, Dir: own.Work, Program: c.Program, ProgramArgs: c.Args}
	cmd := exec.Command("/proc/self/exe", append([]string{supervisor.Verb, string(rules)}, first.Args()...)...)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// around replaces a folder that holds something hidden with its other entries, since Landlock has no rule that denies.
func around(paths, hidden []string) (allowed []string) {
	for _, path := range paths {
		if slices.Contains(hidden, path) {
			continue
		}
		if !slices.ContainsFunc(hidden, func(h string) bool { return strings.HasPrefix(h, path+"/") }) {
			allowed = append(allowed, path)
			continue
		}
		entries, _ := os.ReadDir(path)
		for _, e := range entries {
			if e.Type() != fs.ModeSymlink {
				allowed = append(allowed, around([]string{filepath.Join(path, e.Name())}, hidden)...)
			}
		}
	}
	return allowed
}
