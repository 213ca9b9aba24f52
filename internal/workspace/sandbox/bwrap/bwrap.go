// Package bwrap confines agents with bubblewrap: their own users, processes and network,
// and of the host's files only the system folders, read-only.
package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/inside"
)

// What things are called inside.
const (
	uid         = 1000
	initPath    = "/agent/init"
	programPath = "/agent/program"
)

var folders = sandbox.Folders{Work: "/agent/work", Home: "/agent/home", Turn: "/agent/turn", Skills: "/agent/skills", Login: "/agent/login", Scratch: "/tmp"}

// nobody is who the agent is on the host when the server runs as root. Were it root there too,
// it would own the system's files and devices, capabilities or not.
const nobody = 65534

// Sandbox starts boxes with bubblewrap.
type Sandbox struct {
	bwrap, self string
	root        bool
	// groups is nil while memory is not limited.
	groups *cgroups
	box.Hidden
}

var _ sandbox.Sandbox = (*Sandbox)(nil)

// New finds bubblewrap. The paths in hide stay unreadable even where a system folder or a mount holds them.
func New(hide ...string) (*Sandbox, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bubblewrap is not installed; run `sudo apt-get install bubblewrap`")
	}
	self, err := os.Executable()
	s := &Sandbox{bwrap: bwrap, self: self, root: os.Geteuid() == 0}
	s.Hide(hide...)
	return s, err
}

// Owner is whose the agents' files are on the host, or 0 if they are the server's.
func (s *Sandbox) Owner() int {
	if s.root {
		return nobody
	}
	return 0
}

// Open implements sandbox.Sandbox.
func (s *Sandbox) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	group, err := s.groups.open(spec.Limits.Memory)
	if err != nil {
		return nil, fmt.Errorf("limit its memory: %w", err)
	}
	b, err := box.Open(ctx, spec, box.Confinement{
		Inside: folders, Gateway: box.GatewayAddress, Path: box.Path,
		Wrap: func(c sandbox.Command) (*exec.Cmd, error) { return s.wrap(spec, group, c) }, Closed: group.close,
	})
	if err != nil {
		group.close()
		return nil, err
	}
	errs := []error{box.WriteEtc(spec.Dir, uid, uid, folders.Home)}
	if s.root {
		for _, path := range spec.Folders().Owned() {
			errs = append(errs, os.Lchown(path, nobody, nobody))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (s *Sandbox) wrap(spec sandbox.Spec, g group, c sandbox.Command) (*exec.Cmd, error) {
	source, target, program := c.Package, programPath, ""
	if source == "" {
		source, target = c.Program, filepath.Join(programPath, filepath.Base(c.Program))
		program = target
	} else if within, err := filepath.Rel(c.Package, c.Program); err == nil && filepath.IsLocal(within) {
		program = filepath.Join(programPath, within)
	} else {
		return nil, fmt.Errorf("%s is not in %s", c.Program, c.Package)
	}

	cmd := exec.Command(s.bwrap, "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL",
		"--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox")
	add := func(args ...string) { cmd.Args = append(cmd.Args, args...) }
	// In its own session, a Ctrl-C meant for the server does not reach it.
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	first := []string{initPath, inside.Verb, "-door", box.GatewayAddress, "-dir", folders.Work}
	if g.members != nil {
		first, cmd.ExtraFiles = append(first, "-cgroup"), []*os.File{g.members}
	}
	if spec.Limits.Processes > 0 && countsPerSandbox() {
		first = append(first, "-processes", strconv.Itoa(spec.Limits.Processes))
	}
	if s.root {
		ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 0, Size: 1}, {ContainerID: uid, HostID: nobody, Size: 1}}
		attr := cmd.SysProcAttr
		attr.Cloneflags, attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups = syscall.CLONE_NEWUSER, ids, ids, true
		add("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
		first = append(first, "-uid", strconv.Itoa(uid))
	} else {
		add("--unshare-user", "--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(uid))
	}
	add(s.layout(spec)...)
	add(readOnly(s.self, initPath)...)
	add(readOnly(source, target)...)
	add("--remount-ro", "/", "--")
	add(first...)
	add("--", program)
	add(c.Args...)
	return cmd, nil
}
