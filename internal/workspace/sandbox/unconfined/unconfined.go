// Package unconfined runs agents with no sandbox: they can read and reach all that the server can.
// They still get their own folders and a clean environment, and leave no process behind.
package unconfined

import (
	"context"
	"net"
	"os"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/inside"
)

// Sandbox confines nothing.
type Sandbox struct{}

var _ sandbox.Sandbox = Sandbox{}

// Open implements sandbox.Sandbox.
func (Sandbox) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	if err := box.MakeFolders(ctx, spec); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return box.New(spec, box.Confinement{
		Inside:   spec.HostFolders(),
		Gateway:  listener.Addr().String(),
		Listener: listener,
		Path:     os.Getenv("PATH"),
		Launch: func(c sandbox.Command, files box.Descriptors) (box.First, error) {
			return box.LaunchSelf(c, files, inside.Verb)
		},
	}), nil
}
