// Package box is the server's side of a sandbox, whatever confines it: its folders, gateway and the processes.
package box

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"parley/internal/workspace/sandbox"
)

// maxConnections keeps one agent from using up the server's descriptors.
const maxConnections = 256

// starting bounds the sandboxes that are being made. More at once would be no quicker, and would starve the server.
var starting = make(chan struct{}, runtime.NumCPU())

// Confinement is what sets one kind of sandbox apart.
type Confinement struct {
	Inside sandbox.Folders
	// Gateway is the gateway's host and port, as seen from inside.
	Gateway string
	// Path is the system's part of PATH.
	Path string
	// Wrap returns a command that runs the first process, and through it cmd.
	Wrap func(cmd sandbox.Command) (*exec.Cmd, error)
	// Closed runs once every process has ended. It may be nil.
	Closed func()
}

// Box implements sandbox.Box.
type Box struct {
	*Files
	spec     sandbox.Spec
	confined Confinement
	gateway  *http.Server
	serving  sync.WaitGroup

	mu        sync.Mutex
	env       []string
	processes []*process
	stopped   bool
}

var _ sandbox.Box = (*Box)(nil)

// Open creates the folders.
func Open(ctx context.Context, spec sandbox.Spec, c Confinement) (*Box, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for _, dir := range spec.HostFolders().Owned() {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		// The mode is set each time, since an agent may have locked itself out.
		if err := os.Chmod(dir, 0o700); err != nil {
			return nil, err
		}
	}
	gateway := &http.Server{
		Handler:           spec.Gateway,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	return &Box{Files: NewFiles(spec), spec: spec, confined: c, gateway: gateway}, nil
}

// Inside implements sandbox.Box.
func (b *Box) Inside() sandbox.Folders { return b.confined.Inside }

// GatewayURL implements sandbox.Box.
func (b *Box) GatewayURL() string { return "http://" + b.confined.Gateway }

// Serve answers as the gateway on l, until l or the box is closed.
func (b *Box) Serve(l net.Listener) {
	b.serving.Go(func() { _ = b.gateway.Serve(netutil.LimitListener(l, maxConnections)) })
}

// Setenv implements sandbox.Box.
func (b *Box) Setenv(env ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.env = append(b.env, env...)
}

// Start implements sandbox.Box.
func (b *Box) Start(ctx context.Context, command sandbox.Command) (sandbox.Process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return nil, errClosed
	}
	cmd, err := b.confined.Wrap(command)
	if err != nil {
		return nil, err
	}
	cmd.Env = slices.Concat(b.environment(), b.env, command.Env)
	select {
	case starting <- struct{}{}:
		defer func() { <-starting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	p, err := spawn(cmd)
	if err != nil {
		return nil, err
	}
	listener, err := p.started(ctx)
	if err != nil {
		p.Kill()
		p.release()
		return nil, err
	}
	if listener != nil {
		b.Serve(listener)
		b.serving.Go(func() {
			<-p.ended
			listener.Close()
		})
	}
	b.processes = append(b.processes, p)
	return p, nil
}

func (b *Box) environment() []string {
	var path []string
	for _, m := range b.spec.Mounts {
		path = append(path, filepath.Join(m, "bin"))
	}
	env := []string{
		"HOME=" + b.Inside().Home, "PATH=" + strings.Join(append(path, b.confined.Path), ":"),
		"USER=agent", "SHELL=/bin/bash", "LANG=C.UTF-8", "TMPDIR=" + b.Inside().Scratch,
	}
	proxy := map[string]string{
		"http_proxy":  b.GatewayURL(),
		"https_proxy": b.GatewayURL(),
		"no_proxy":    "localhost,127.0.0.1,::1,127.0.0.0/8",
	}
	// Programs disagree on which case they read.
	for name, value := range proxy {
		env = append(env, name+"="+value, strings.ToUpper(name)+"="+value)
	}
	return env
}

// Close implements sandbox.Box.
func (b *Box) Close() error {
	b.Stop()
	b.closed.Store(true)
	return nil
}

// Stop implements sandbox.Box.
func (b *Box) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return
	}
	b.stopped = true
	for _, p := range b.processes {
		p.Kill()
		p.release()
	}
	_ = b.gateway.Close() // it fails only for a listener that is closed already
	b.serving.Wait()
	_ = sandbox.Erase(b.spec.HostFolders().Scratch) // what is left goes with the folder
	if b.confined.Closed != nil {
		b.confined.Closed()
	}
}
