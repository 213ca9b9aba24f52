package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/internal/api"
	"parley/internal/surface"
	"parley/internal/unixsock"
)

// hangUpAfter is how long requests get to finish once the node has stopped.
const hangUpAfter = 2 * time.Second

// serve runs the node with its two ways in. They stay open while it drains.
func serve(ctx context.Context, n *Node, public net.Listener, dataDir string) error {
	local, err := unixsock.Listen(api.Socket(dataDir))
	if err != nil {
		return err
	}
	defer os.Remove(api.Socket(dataDir))

	group, ctx := errgroup.WithContext(ctx)
	stopped, stop := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer stop()
		return n.Run(ctx)
	})
	group.Go(func() error { return serveOn(stopped, local, api.Local(stopped, n.Ops, n.Log), n.Log) })
	group.Go(func() error { return serveOn(stopped, public, publicRoutes(ctx, n.Apps), n.Log) })

	n.Log.Info("ready", "listen", public.Addr().String(), "data", dataDir, "agents", slices.Sorted(maps.Keys(n.Agents)))
	<-ctx.Done()
	n.Log.Info("stopping", "drain", n.Drain)
	return group.Wait()
}

func serveOn(ctx context.Context, l net.Listener, h http.Handler, log *slog.Logger) error {
	s := &http.Server{
		Handler: h, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(l) }()
	select {
	case err := <-failed:
		return errors.Join(err, s.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), hangUpAfter)
	defer cancel()
	_ = s.Shutdown(grace) // Close ends what it leaves
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(err, s.Close())
	}
	return s.Close()
}

func publicRoutes(running context.Context, apps surface.Apps) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if running.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("/v1/", api.Unauthorized)
	for _, app := range apps {
		if hook, ok := app.Surface.(surface.Webhook); ok && hook.Handler() != nil {
			mux.Handle(fmt.Sprintf("POST /%s/%s/events", app.On, app.Agent), hook.Handler())
		}
	}
	return mux
}

// ownAddress recognises the listener by any address that this machine has.
func ownAddress(l net.Listener) func(netip.AddrPort) bool {
	port := l.Addr().(*net.TCPAddr).AddrPort().Port()
	return func(a netip.AddrPort) bool {
		if a.Port() != port {
			return false
		}
		local, err := net.InterfaceAddrs()
		return err != nil || a.Addr().IsLoopback() || a.Addr().IsUnspecified() || slices.ContainsFunc(local, func(own net.Addr) bool {
			prefix, _ := netip.ParsePrefix(own.String())
			return prefix.Addr() == a.Addr().WithZone("")
		})
	}
}
