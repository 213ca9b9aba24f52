// Package unconfined runs agents with no sandbox: they can read and reach all that the server can.
// They still get their own folders and a clean environment, and leave no process behind.
package unconfined

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/inside"
)

// Sandbox confines nothing.
type Sandbox struct{}

var _ sandbox.Sandbox = Sandbox{}

// Open implements sandbox.Sandbox.
func (Sandbox) Open(ctx context.Context, spec sandbox.Spec) (sandbox.Box, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	folders := spec.HostFolders()
	b, err := box.Open(ctx, spec, box.Confinement{
		Inside:  folders,
		Gateway: listener.Addr().String(),
		Path:    os.Getenv("PATH"),
		Wrap: func(c sandbox.Command) (*exec.Cmd, error) {
			first := inside.Options{Program: c.Program, ProgramArgs: c.Args}
			cmd := exec.Command("/proc/self/exe", append([]string{inside.Verb}, first.Args()...)...)
			cmd.Dir = folders.Work
			cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			return cmd, nil
		},
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	b.Serve(listener)
	return b, nil
}
