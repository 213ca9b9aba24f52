package pod

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/netutil"

	"parley/internal/workspace/pod/link"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
)

// podBox implements sandbox.Remote. Its files are in files.go and mirror.go, and its programs in process.go.
type podBox struct {
	*running
	sandbox *Sandbox
	spec    sandbox.Spec
	gateway *http.Server
	serving sync.WaitGroup
	// holds is about the disk space of the files that the Pod began with.
	holds int64

	ended chan struct{}
	end   func()
	stop  func()
	close func() error

	// fetching has an item during a fetch. It guards closed and lost.
	fetching chan struct{}
	closed   bool
	lost     error

	mu  sync.Mutex
	env map[string]string
}

var _ sandbox.Remote = (*podBox)(nil)

func (s *Sandbox) newBox(spec sandbox.Spec, pod *running, holds int64) *podBox {
	b := &podBox{
		running: pod, sandbox: s, spec: spec, holds: holds, gateway: box.GatewayServer(spec.Gateway),
		ended: make(chan struct{}), fetching: make(chan struct{}, 1), env: map[string]string{},
	}
	b.end = sync.OnceFunc(func() { close(b.ended) })
	b.stop = sync.OnceFunc(b.stopOnce)
	b.close = sync.OnceValue(b.closeOnce)
	b.Setenv(pod.hello.Env...)
	listener := netutil.LimitListener(listenForGateway(b.session), box.MaxConnections)
	b.serving.Go(func() { _ = b.gateway.Serve(listener) })
	go func() {
		<-b.session.CloseChan()
		b.end()
	}()
	return b
}

func (b *podBox) Inside() sandbox.Folders { return link.Folders }

func (b *podBox) GatewayURL() string { return "http://" + box.GatewayAddress }

// StartTerminal refuses, since a Pod cannot keep a guest from the agent's home folder.
func (b *podBox) StartTerminal(context.Context, sandbox.Guest) (sandbox.Terminal, error) {
	return nil, sandbox.ErrNoTerminal
}

func (b *podBox) DeletedBytes() int64 { return 0 }

func (b *podBox) Setenv(env ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, pair := range env {
		if name, value, ok := strings.Cut(pair, "="); ok {
			b.env[name] = value
		}
	}
}

func (b *podBox) Getenv(name string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.env[name]
}

func (b *podBox) environ() (pairs []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, value := range b.env {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

func (b *podBox) Ports(ctx context.Context) ([]int, error) {
	reply, err := b.call(ctx, link.Request{Op: link.Ports})
	return slices.DeleteFunc(reply.Ports, func(port int) bool { return port < 1 || port > 65535 }), err
}

func (b *podBox) Dial(ctx context.Context, port int) (net.Conn, error) {
	conn, _, err := b.ask(ctx, link.Request{Op: link.Dial, Port: port})
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func (b *podBox) Ended() <-chan struct{} {
	// Whoever has seen a program end with the link must also see this.
	if b.session.IsClosed() {
		b.end()
	}
	return b.ended
}

func (b *podBox) Stop() { b.stop() }

func (b *podBox) stopOnce() {
	b.end()
	// The gateway is shut first, since a Pod may be slow to obey.
	_ = b.gateway.Close() // its listener cannot fail
	b.serving.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), b.endWithin())
	defer cancel()
	if _, err := b.call(ctx, link.Request{Op: link.Stop}); err != nil {
		b.session.Close()
	}
}

func (b *podBox) Close() error { return b.close() }

func (b *podBox) closeOnce() error {
	b.Stop()
	b.fetching <- struct{}{}
	defer func() { <-b.fetching }()
	b.closed = true
	if err := b.fetchLast(); err != nil {
		b.lost = &sandbox.Lost{Cause: b.causeOfLoss(err), Err: err}
	}
	return errors.Join(b.lost, b.remove())
}
