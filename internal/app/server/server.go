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
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"parley/internal/app/archive"
	"parley/internal/app/config"
	"parley/internal/lib/secret"
	"parley/internal/store"
	"parley/internal/store/cluster"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/worker"
)

// Run serves until ctx ends and running turns have had their time. It loads the configuration at the start,
// when a file of it changes, and on SIGHUP.
func Run(ctx context.Context, load func() (*config.Config, error), logTo io.Writer) error {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	cfg, err := load()
	if err != nil {
		return err
	}
	masker := secret.NewMasker(cfg.Secrets()...)
	log := slog.New(slog.NewTextHandler(logTo, &slog.HandlerOptions{ReplaceAttr: masker.Attr}))
	r := &reloader{wiring: &wiring{log: log}, load: load, asked: hangUps, started: cfg}
	if err := run(ctx, r, masker); err != nil {
		return errors.New(masker.Mask(err.Error()))
	}
	return nil
}

func run(ctx context.Context, r *reloader, masker *secret.Masker) error {
	cfg, log := r.started, r.log
	// The start goes on to write in the data folder, and a folder that is refused must stay as it is.
	if err := store.RefuseUnreleased(ctx, sqlitePath(cfg), cfg.Database); err != nil {
		return err
	}
	lock, err := lockFolder(cfg.DataDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	guard := disk.NewGuard(cfg.DataDir, disk.SpaceOf(cfg.DataDir), log)
	ports, err := listen(cfg)
	if err != nil {
		return err
	}
	defer ports.close()

	member := &cluster.Member{Lease: cfg.Lease, Address: cmp.Or(cfg.NodeAddress, nodeAddress(ports.public.Addr()))}
	transport := fencedTransport(member)
	defer transport.CloseIdleConnections()
	r.launcher = &worker.Launcher{
		Dir:       cfg.DataDir,
		Disk:      guard,
		Transport: transport,
		Egress:    egressOptions(ports.own),
	}
	if err := r.launcher.CleanUp(); err != nil {
		return err
	}
	settings, err := r.settings(cfg)
	if err != nil {
		return err
	}

	parts := Parts{
		Member:        member,
		Launcher:      r.launcher,
		Masker:        masker,
		ConsoleURL:    cmp.Or(cfg.PublicURL, "http://"+ports.public.Addr().String()),
		PublicURL:     cfg.PublicURL,
		PreviewDomain: cfg.PreviewDomain,
		Log:           log,
	}
	opened, err := parts.open(ctx, cfg)
	if err != nil {
		return err
	}
	defer parts.Store.Close()
	if err := checkMigrated(ctx, parts.Store, cfg.DataDir); err != nil {
		return err
	}
	if err := checkUserNames(ctx, parts.Store, cfg.Users); err != nil {
		return err
	}
	logAllow(ctx, cfg, parts.Store, log)
	r.hide = opened.hide
	parts.use(opened)
	if err := storeSealedID(ctx, parts); err != nil {
		log.Warn("cannot write to the snapshot store, so no other node can join this one", "err", err)
	}

	r.node = NewNode(parts, settings)
	return serve(ctx, r, ports)
}

// fencedTransport sends nothing once the member's lease has run out.
func fencedTransport(member *cluster.Member) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 32
	transport.DialContext = member.Fence(transport.DialContext)
	return transport
}

// open fills in the parts that come from the disk or the network. The database and the sandbox are slow to open, so
// all are opened at once. Unless open fails, the caller closes the store.
func (p *Parts) open(ctx context.Context, cfg *config.Config) (openedSandbox, error) {
	var opened openedSandbox
	var opening errgroup.Group
	opening.Go(func() (err error) {
		p.Member.ID, err = nodeID(cfg.DataDir)
		return err
	})
	opening.Go(func() (err error) {
		p.Blobs, err = openBlobStore(cfg.Snapshots)
		return err
	})
	opening.Go(func() (err error) {
		p.Sealer, err = openSealer(cfg)
		return err
	})
	opening.Go(func() (err error) {
		p.Store, err = openStore(ctx, cfg)
		return err
	})
	opening.Go(func() (err error) {
		opened, err = openSandbox(ctx, cfg, p.Log)
		return err
	})
	err := opening.Wait()
	if err != nil && p.Store != nil {
		p.Store.Close()
	}
	return opened, err
}

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700)
}

// lockFolder makes the data folder private and this server's alone. The lock ends with the process.
func lockFolder(dir string) (*os.File, error) {
	if err := makePrivate(dir); err != nil {
		return nil, fmt.Errorf("%w; set `data_dir` to a folder of this user's own", err)
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = fmt.Errorf("another server is using %s; stop it, or set another `data_dir`", dir)
		}
		return nil, err
	}
	return lock, nil
}

func openStore(ctx context.Context, cfg *config.Config) (*store.Store, error) {
	if cfg.Database != "" {
		return store.OpenPostgres(ctx, cfg.Database, cfg.DataDir, cfg.Lease/3)
	}
	return store.OpenSQLite(ctx, sqlitePath(cfg))
}

func sqlitePath(cfg *config.Config) string { return filepath.Join(cfg.DataDir, archive.Database) }
