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
	"slices"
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

var folders = sandbox.Folders{
	Work:    "/agent/work",
	Home:    "/agent/home",
	Turn:    "/agent/turn",
	Skills:  "/agent/skills",
	Login:   "/agent/login",
	Scratch: "/tmp",
}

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
		Inside:  folders,
		Gateway: box.GatewayAddress,
		Path:    box.Path,
		Wrap:    func(c sandbox.Command) (*exec.Cmd, error) { return s.wrap(spec, group, c) },
		Closed:  group.close,
	})
	if err != nil {
		group.close()
		return nil, err
	}
	if err := s.prepareFolders(spec); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (s *Sandbox) prepareFolders(spec sandbox.Spec) error {
	if err := box.WriteEtc(spec.Dir, uid, uid, folders.Home); err != nil {
		return err
	}
	if !s.root {
		return nil
	}
	for _, path := range spec.HostFolders().Owned() {
		if err := os.Lchown(path, nobody, nobody); err != nil {
			return err
		}
	}
	return nil
}

// wrap returns the bubblewrap command that runs the first process, and through it c.
func (s *Sandbox) wrap(spec sandbox.Spec, g group, c sandbox.Command) (*exec.Cmd, error) {
	program, programMount, err := mountProgram(c)
	if err != nil {
		return nil, err
	}
	first := inside.Options{GatewayPort: box.GatewayPort, Dir: folders.Work, Program: program, ProgramArgs: c.Args}
	cmd := exec.Command(s.bwrap, "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL",
		"--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname", "sandbox")
	cmd.Dir = "/"
	// In its own session, the sandbox does not get a Ctrl-C that is meant for the server.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if g.members != nil {
		first.JoinCgroup = true
		cmd.ExtraFiles = []*os.File{g.members}
	}
	if spec.Limits.Processes > 0 && countsPerSandbox() {
		first.Processes = spec.Limits.Processes
	}
	if s.root {
		mapAgentToNobody(cmd.SysProcAttr)
		cmd.Args = append(cmd.Args, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
		first.User = uid
	} else {
		cmd.Args = append(cmd.Args, "--unshare-user", "--uid", strconv.Itoa(uid), "--gid", strconv.Itoa(uid))
	}
	mounts := slices.Concat(s.layout(spec), readOnly(s.self, initPath), programMount, []string{"--remount-ro", "/"})
	cmd.Args = slices.Concat(cmd.Args, mounts, []string{"--", initPath, inside.Verb}, first.Args())
	return cmd, nil
}

// mountProgram returns the program's path inside, and the arguments that put it there.
func mountProgram(c sandbox.Command) (program string, args []string, err error) {
	if c.Package == "" {
		program = filepath.Join(programPath, filepath.Base(c.Program))
		return program, readOnly(c.Program, program), nil
	}
	within, err := filepath.Rel(c.Package, c.Program)
	if err != nil || !filepath.IsLocal(within) {
		return "", nil, fmt.Errorf("%s is not in %s", c.Program, c.Package)
	}
	return filepath.Join(programPath, within), readOnly(c.Package, programPath), nil
}

// mapAgentToNobody starts bubblewrap in a user namespace that has only root and the agent.
func mapAgentToNobody(attr *syscall.SysProcAttr) {
	ids := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 0, Size: 1}, {ContainerID: uid, HostID: nobody, Size: 1}}
	attr.Cloneflags = syscall.CLONE_NEWUSER
	attr.UidMappings = ids
	attr.GidMappings = ids
	attr.GidMappingsEnableSetgroups = true
}
