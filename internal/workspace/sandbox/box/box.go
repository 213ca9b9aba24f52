// Package box is the server's side of a sandbox, whatever confines it: its folders, gateway and the processes.
package box

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/inside"
)

// MaxConnections keeps one agent from using up the server's descriptors. It holds in each direction.
const MaxConnections = 256

// starting bounds the processes that are being started. A start spends part of its time waiting for the kernel, so
// each core has room for a few. More at once would be no quicker, and would starve the server.
var starting = make(chan struct{}, 3*runtime.NumCPU())

// InTurn runs start once few enough other starts are under way.
func InTurn(ctx context.Context, start func() error) error {
	select {
	case starting <- struct{}{}:
		defer func() { <-starting }()
		return start()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Confinement is what sets one kind of sandbox apart.
type Confinement struct {
	Inside sandbox.Folders
	// Gateway is the gateway's host and port, as seen from inside. Listener accepts what arrives there.
	Gateway  string
	Listener net.Listener
	Network  Network
	// Path is the system's part of PATH.
	Path string
	// Wrappers is a folder that comes first on PATH. It may be empty.
	Wrappers string
	// User is the programs' user and group. With 0, they keep those of the first process.
	User int
	// Places has the server's paths for the places that are not at Spec.HostFolders.
	Places map[sandbox.Place]string
	// Launch starts a first process for a command.
	Launch func(sandbox.Command, Descriptors) (First, error)
	// LaunchGuest is Launch for a guest, whose input and output are one terminal. It is nil if there can be none.
	LaunchGuest func(sandbox.Guest, Descriptors) (First, error)
	// Close runs once every process has ended and no file is open. It may be nil.
	Close func() error
}

// Box implements sandbox.Box.
type Box struct {
	*Files
	spec     sandbox.Spec
	confined Confinement
	gateway  *http.Server
	serving  sync.WaitGroup
	// dialed has an item for each open connection to one of the box's ports.
	dialed chan struct{}
	// disk is the device that holds the box's folders.
	disk  uint64
	close func() error

	mu        sync.Mutex
	env       environment
	processes []*process
	stopped   bool
}

var _ sandbox.Box = (*Box)(nil)

// MakeFolders creates a box's folders on the host.
func MakeFolders(ctx context.Context, spec sandbox.Spec) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for _, dir := range spec.HostFolders().Owned() {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		// The mode is set each time, since an agent may have locked itself out.
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// New serves the gateway of a box whose folders exist, and the box closes the listener. If spec has no gateway, the
// listener is the caller's to serve and to close.
func New(spec sandbox.Spec, c Confinement) *Box {
	b := &Box{Files: NewFiles(spec), spec: spec, confined: c, disk: device(spec.Dir)}
	maps.Copy(b.places, c.Places)
	b.dialed = make(chan struct{}, MaxConnections)
	b.env = b.firstEnvironment()
	b.close = sync.OnceValue(b.closeOnce)
	b.gateway = GatewayServer(spec.Gateway)
	if spec.Gateway != nil {
		b.serving.Go(func() { _ = b.gateway.Serve(netutil.LimitListener(c.Listener, MaxConnections)) })
	}
	return b
}

// GatewayServer returns a server for what leaves a box. Its listener must hold it to MaxConnections.
func GatewayServer(gateway http.Handler) *http.Server {
	return &http.Server{
		Handler:           gateway,
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
}

// Inside implements sandbox.Box.
func (b *Box) Inside() sandbox.Folders { return b.confined.Inside }

// GatewayURL implements sandbox.Box.
func (b *Box) GatewayURL() string { return "http://" + b.confined.Gateway }

// Start implements sandbox.Box.
func (b *Box) Start(ctx context.Context, command sandbox.Command) (sandbox.Process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopped {
		return nil, errClosed
	}
	options, err := b.options(command)
	if err != nil {
		return nil, err
	}
	var p *process
	err = InTurn(ctx, func() (err error) {
		p, err = launch(b.confined, command)
		if err != nil {
			return err
		}
		return p.run(ctx, options)
	})
	if err != nil {
		return nil, err
	}
	b.processes = append(slices.DeleteFunc(b.processes, (*process).finished), p)
	return p, nil
}

func (b *Box) options(command sandbox.Command) (inside.Options, error) {
	if command.Dir != "" && !filepath.IsLocal(command.Dir) {
		return inside.Options{}, fmt.Errorf("%q is not a folder of the working tree", command.Dir)
	}
	env := maps.Clone(b.env)
	env.set(command.Env...)
	if b.confined.Wrappers != "" {
		env.searchFirst(b.confined.Wrappers)
	}
	pairs, err := env.pairs()
	if err != nil {
		return inside.Options{}, err
	}
	return inside.Options{
		User:        b.confined.User,
		Linger:      command.Linger,
		Dir:         filepath.Join(b.Inside().Work, command.Dir),
		ProgramArgs: command.Args,
		Env:         pairs,
	}, nil
}

// Close implements sandbox.Box.
func (b *Box) Close() error { return b.close() }

func (b *Box) closeOnce() error {
	b.Stop()
	b.Files.close()
	if b.confined.Close == nil {
		return nil
	}
	return b.confined.Close()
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
		p.stdout.Close()
	}
	_ = b.gateway.Close() // it fails only for a listener that is closed already
	b.serving.Wait()
	_ = sandbox.Erase(b.spec.HostFolders().Scratch) // what is left goes with the folder
}
