package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/internal/app/api"
	"parley/internal/app/client"
	"parley/internal/app/console"
	"parley/internal/app/ops"
	"parley/internal/lib/unixsock"
	"parley/internal/people/account"
	"parley/internal/store"
	"parley/internal/surface"
)

// hangUpAfter is how long requests get to finish once the node has stopped.
const hangUpAfter = 2 * time.Second

// serve runs the node with its ways in, which stay open while the node drains.
func serve(ctx context.Context, r *reloader, ports listeners) error {
	n, cfg := r.node, r.started
	firstSignIn, err := n.firstSignIn(ctx)
	if err != nil {
		return err
	}
	local, err := unixsock.Listen(client.Socket(cfg.DataDir))
	if err != nil {
		return err
	}
	defer os.Remove(client.Socket(cfg.DataDir))

	group, ctx := errgroup.WithContext(ctx)
	// running ends when the node has stopped, which is after ctx and the drain.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	group.Go(func() error {
		defer stop()
		return n.Run(ctx)
	})
	select {
	case <-n.joined:
	case <-running.Done():
		local.Close()
		return group.Wait()
	}

	routes := api.New(running, n.Ops, n.Log)
	group.Go(func() error { return r.run(ctx) })
	group.Go(func() error { return serveOn(running, local, routes.Local(), n.Log) })
	group.Go(func() error {
		public := publicRoutes(ctx, n, routes.Public(), n.Console(running, cfg.OIDC))
		return serveOn(running, ports.public, n.Previews(running, public), n.Log)
	})
	if ports.wake != nil {
		group.Go(func() error { return serveOn(running, ports.wake, api.Wake(cfg.Wake.Token, n.Ops, n.Log), n.Log) })
		n.Log.Info("taking wakes", "listen", ports.wake.Addr().String())
	}

	if firstSignIn != "" {
		link := n.ConsoleURL + firstSignIn
		n.Log.Info("there is no owner yet; whoever opens this link within a day becomes it", "link", link)
	} else {
		n.Log.Info("the console is open; `parley users invite NAME` prints a sign-in link", "url", n.ConsoleURL)
	}
	agents := slices.Sorted(maps.Keys(n.agents.Get()))
	address := ports.public.Addr().String()
	n.Log.Info("ready", "listen", address, "data", cfg.DataDir, "node", n.Member.ID, "agents", agents)

	<-ctx.Done()
	n.Log.Info("stopping", "drain", n.settings.Get().Drain)
	return group.Wait()
}

// firstSignIn returns the path of a link that makes the owner, or "" if there is an owner.
func (n *Node) firstSignIn(ctx context.Context) (path string, _ error) {
	err := n.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		path, err = n.Accounts.FirstSignIn(ctx, tx)
		return err
	})
	return path, err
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
	return n.pages(closing, oidc).Handler()
}

// Previews serves the previews' own hosts until closing ends, and leaves other requests to next.
func (n *Node) Previews(closing context.Context, next http.Handler) http.Handler {
	return n.pages(closing, account.OIDC{}).Previews(next)
}

func (n *Node) pages(closing context.Context, oidc account.OIDC) console.Console {
	return console.Console{
		Ops: n.Ops, URL: n.ConsoleURL, OIDC: oidc, Transport: n.Launcher.Transport, Closing: closing, Log: n.Log,
		Store: n.Store, Accounts: n.Accounts, PreviewDomain: n.PreviewDomain, Xterm: n.xtermFiles,
	}
}

// describeApps counts the apps that have lost their connection. It names none, since anyone may ask. The status stays
// 200, because a node that is taken out of service would not bring one back.
func describeApps(ctx context.Context, w io.Writer, n *Node) {
	presences, err := n.Ops.People.Presences(ctx, ops.Local)
	if err != nil {
		fmt.Fprintln(w, "the apps' health cannot be read")
		return
	}
	lost := 0
	for _, all := range presences {
		for _, p := range all {
			if p.Problem != "" {
				lost++
			}
		}
	}
	if lost > 0 {
		fmt.Fprintf(w, "apps that are not connected: %d; the console's Agents page has the causes\n", lost)
	}
}

// publicRoutes serves the `listen` port. serving ends when the drain begins.
func publicRoutes(serving context.Context, n *Node, api, pages http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case serving.Err() != nil:
			http.Error(w, "stopping", http.StatusServiceUnavailable)
		case !n.Member.Ready():
			http.Error(w, "the database is out of reach", http.StatusServiceUnavailable)
		case !n.Member.CanWrite(r.Context()):
			http.Error(w, "the database cannot write", http.StatusServiceUnavailable)
		default:
			fmt.Fprintln(w, "ok")
			describeApps(r.Context(), w, n)
		}
	})
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.Handle("/v1/", api)
	mux.Handle("GET /metrics", api)
	mux.Handle("GET /openapi.json", api)
	mux.Handle("/", pages)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if webhook := n.webhookFor(r); webhook != nil {
			webhook.ServeHTTP(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// webhookFor returns nil unless the request is for an app's webhook. Webhooks are no routes of the mux, because a
// reload changes the apps.
func (n *Node) webhookFor(r *http.Request) http.Handler {
	if r.Method != http.MethodPost {
		return nil
	}
	for _, app := range n.apps.Get() {
		hook, ok := app.Surface.(surface.Webhook)
		if ok && r.URL.Path == fmt.Sprintf("/%s/%s/events", app.On, app.Agent) {
			return hook.Handler()
		}
	}
	return nil
}
