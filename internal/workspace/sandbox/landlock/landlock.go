// Package landlock confines agents where there are no user namespaces. They run as the server's user, among the
// host's paths.
package landlock

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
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
	if err := box.MakeFolders(ctx, spec); err != nil {
		return nil, err
	}
	own := spec.HostFolders()
	if err := writeEtc(spec); err != nil {
		return nil, err
	}
	local, err := newLocalhost()
	if err != nil {
		return nil, err
	}
	return box.New(spec, box.Confinement{
		Inside:   own,
		Gateway:  box.GatewayAddress,
		Listener: local.gateway,
		Network:  box.Network{Localhost: netip.AddrFrom4(local.address)},
		Path:     box.Path,
		Launch: func(c sandbox.Command, files box.Descriptors) (box.First, error) {
			rules, err := json.Marshal(s.rules(spec, local, c))
			if err != nil {
				return box.First{}, err
			}
			return box.LaunchSelf(c, files, supervisor.Verb, string(rules))
		},
		Close: local.claim.Close,
	}), nil
}

func etcFolder(spec sandbox.Spec) string { return filepath.Join(spec.Dir, "etc") }

func writeEtc(spec sandbox.Spec) error {
	if err := os.MkdirAll(etcFolder(spec), 0o700); err != nil {
		return err
	}
	for name, content := range box.StandIns(os.Getuid(), os.Getgid(), spec.HostFolders().Home) {
		if err := os.WriteFile(filepath.Join(etcFolder(spec), name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) rules(spec sandbox.Spec, local localhost, c sandbox.Command) supervisor.Rules {
	own := spec.HostFolders()
	read := box.Real(own.Turn, own.Skills, spec.HistoryFolder())
	if !c.Inside {
		read = append(read, box.Real(cmp.Or(c.Package, c.Program))...)
	}
	system := box.System()
	shown := around(box.Real(system.Shown...), s.Paths())
	shared := slices.Concat(around(shown, system.Withheld), around(box.Real(spec.Mounts...), s.Paths()))
	return supervisor.Rules{
		Read:            append(read, shared...),
		List:            shown,
		Write:           box.Real(own.Work, own.Home, own.Scratch, own.Login),
		Etc:             etcFolder(spec),
		Localhost:       local.address,
		GatewayPort:     box.GatewayPort,
		RealGatewayPort: local.gateway.Addr().(*net.TCPAddr).Port,
	}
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
