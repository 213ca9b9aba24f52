// Package bwrap confines agents with bubblewrap: their own users, processes and network,
// and of the host's files only the system folders, read-only.
//
// Each box has one holder, which owns what the box's programs share: the network and the mounts. The holder starts one
// bubblewrap for each program.
package bwrap

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

// What things are called inside.
const (
	uid         = 1000
	initPath    = "/agent/init"
	programPath = "/agent/program"
	wrapperPath = "/agent/bin"
	historyPath = "/agent/" + sandbox.History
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
	m := &machine{sandbox: s, limits: spec.Limits}
	if err := m.open(ctx, spec); err != nil {
		return nil, errors.Join(err, m.close())
	}
	confined := box.Confinement{
		Inside:   folders,
		Gateway:  box.GatewayAddress,
		Listener: m.holder.gateway,
		Network:  box.Network{PID: m.holder.process.Pid, Dial: m.holder.dial},
		Path:     box.Path,
		Places:   m.holder.places(),
		Launch:   m.launch,
		LaunchGuest: func(guest sandbox.Guest, files box.Descriptors) (box.First, error) {
			return m.launchGuest(spec, guest, files)
		},
		Close: m.close,
	}
	if s.root {
		confined.User = uid
	}
	if spec.Base != "" {
		confined.Wrappers = wrapperPath
	}
	return box.New(spec, confined), nil
}

// giveFolders makes a box's folders the agent's.
func (s *Sandbox) giveFolders(spec sandbox.Spec) error {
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
