package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/internal/app/api"
	"parley/internal/app/console"
	"parley/internal/lib/unixsock"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

// hangUpAfter is how long requests get to finish once the node has stopped.
const hangUpAfter = 2 * time.Second

// serve runs the node with its ways in. They stay open while it drains.
func serve(ctx context.Context, r *reloader, doors listeners) error {
	n, cfg := r.node, r.started
	var firstSignIn string
	err := n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		firstSignIn, err = n.Accounts.FirstSignIn(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	local, err := unixsock.Listen(api.Socket(cfg.DataDir))
	if err != nil {
		return err
	}
	defer os.Remove(api.Socket(cfg.DataDir))

	group, ctx := errgroup.WithContext(ctx)
	stopped, stop := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer stop()
		return n.Run(ctx)
	})
	select {
	case <-n.joined:
	case <-stopped.Done():
		return errors.Join(group.Wait(), local.Close())
	}
	routes := api.New(stopped, n.Ops, n.Log)
	group.Go(func() error { return r.run(ctx) })
	group.Go(func() error { return serveOn(stopped, local, routes.Local(), n.Log) })
	group.Go(func() error {
		return serveOn(stopped, doors.public, publicRoutes(ctx, n, routes.Public(), n.Console(stopped, cfg.OIDC)), n.Log)
	})
	if doors.wake != nil {
		group.Go(func() error { return serveOn(stopped, doors.wake, api.Wake(cfg.Wake.Token, n.Ops, n.Log), n.Log) })
		n.Log.Info("taking wakes", "listen", doors.wake.Addr().String())
	}
	if firstSignIn != "" {
		n.Log.Info("there is no owner yet; whoever opens this link within a day becomes it", "link", n.ConsoleURL+firstSignIn)
	} else {
		n.Log.Info("the console is open; `parley users invite NAME` prints a sign-in link", "url", n.ConsoleURL)
	}

	n.Log.Info("ready", "listen", doors.public.Addr().String(), "data", cfg.DataDir, "node", n.Member.ID, "agents", slices.Sorted(maps.Keys(n.settings.Get().Agents)))
	<-ctx.Done()
	n.Log.Info("stopping", "drain", n.settings.Get().Drain)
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

// Console serves the node's pages. Their streams end when closing does.
func (n *Node) Console(closing context.Context, oidc account.OIDC) http.Handler {
	handler := sync.OnceValue(console.Console{Ops: n.Ops, URL: n.ConsoleURL, OIDC: oidc, Transport: n.Launcher.Transport, Closing: closing, Log: n.Log}.Handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler().ServeHTTP(w, r) })
}

func publicRoutes(running context.Context, n *Node, api, pages http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if running.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		} else if !n.Member.Ready() {
			http.Error(w, "the database is out of reach", http.StatusServiceUnavailable)
		} else if !n.Member.CanWrite(r.Context()) {
			http.Error(w, "the database cannot write", http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	})
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.Handle("/v1/", api)
	mux.Handle("GET /metrics", api)
	mux.Handle("GET /openapi.json", api)
	mux.Handle("/", pages)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, app := range n.inbox.Apps.Get() {
			hook, ok := app.Surface.(surface.Webhook)
			if ok && r.Method == http.MethodPost && r.URL.Path == fmt.Sprintf("/%s/%s/events", app.On, app.Agent) && hook.Handler() != nil {
				hook.Handler().ServeHTTP(w, r)
				return
			}
		}
		mux.ServeHTTP(w, r)
	})
}
