// Package server wires the parts together, and is the only place that names the adapters.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"parley/internal/account"
	"parley/internal/config"
	"parley/internal/gateway/egress"
	"parley/internal/sandbox"
	"parley/internal/sandbox/bwrap"
	"parley/internal/sandbox/unconfined"
	"parley/internal/secret"
	"parley/internal/store"
	"parley/internal/worker"
)

// Run serves until ctx ends and running turns have had their time.
func Run(ctx context.Context, cfg *config.Config, logTo io.Writer) error {
	masker := secret.NewMasker(cfg.Secrets()...)
	log := slog.New(slog.NewTextHandler(logTo, &slog.HandlerOptions{ReplaceAttr: masker.Attr}))
	if err := run(ctx, cfg, masker, log); err != nil {
		return errors.New(masker.Mask(err.Error()))
	}
	return nil
}

func run(ctx context.Context, cfg *config.Config, masker *secret.Masker, log *slog.Logger) error {
	lock, err := lockFolder(cfg.DataDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	doors, err := listen(cfg)
	if err != nil {
		return err
	}
	defer doors.close()

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	defer transport.CloseIdleConnections()
	p := Parts{
		Masker: masker, Log: log, Label: cfg.AILabel, Drain: cfg.Drain, Accounts: account.Book{Configured: cfg.Users},
		Vendors: vendors(cfg), Prices: cfg.Prices, ConsoleURL: cmp.Or(cfg.PublicURL, "http://"+doors.public.Addr().String()),
		Launcher: &worker.Launcher{Dir: cfg.DataDir, Runtimes: findRuntimes(cfg), Transport: transport, Egress: egress.Options{Own: doors.own}},
	}
	if p.Agents, err = agents(cfg, p.Launcher.Runtimes, log); err != nil {
		return err
	}
	p.Apps = apps(cfg, transport, log)

	var opening errgroup.Group
	opening.Go(func() error { return p.Launcher.Prepare(p.Agents) })
	opening.Go(func() (err error) { p.Sealer, err = openSealer(cfg); return err })
	opening.Go(func() (err error) { p.Store, err = openStore(ctx, cfg); return err })
	opening.Go(func() (err error) { p.Launcher.Sandbox, err = openSandbox(ctx, cfg, log); return err })
	if err = opening.Wait(); p.Store != nil {
		defer p.Store.Close()
	}
	if err != nil {
		return err
	}
	return serve(ctx, NewNode(p), doors, cfg)
}

// lockFolder makes the data folder private and this server's alone. The lock ends with the process.
func lockFolder(dir string) (*os.File, error) {
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, fmt.Errorf("%w; set `data_dir` to a folder of this user's own", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		return nil, fmt.Errorf("another server is using %s; stop it, or set another `data_dir`: %w", dir, err)
	}
	return lock, nil
}

func openStore(ctx context.Context, cfg *config.Config) (*store.Store, error) {
	if cfg.Database != "" {
		return store.OpenPostgres(ctx, cfg.Database)
	}
	return store.OpenSQLite(ctx, filepath.Join(cfg.DataDir, "parley.db"))
}

func openSandbox(ctx context.Context, cfg *config.Config, log *slog.Logger) (sandbox.Sandbox, error) {
	if cfg.Unconfined {
		log.Warn("`sandbox: none` is set, so agents can read and reach all that this server can, its keys included")
		return unconfined.Sandbox{}, nil
	}
	boxes, err := bwrap.New(append([]string{cfg.DataDir}, cfg.Files...)...)
	if err == nil {
		err = boxes.Probe(ctx, cfg.DataDir)
	}
	if err != nil {
		return nil, fmt.Errorf("agents cannot be sandboxed: %w", err)
	}
	return boxes, nil
}
