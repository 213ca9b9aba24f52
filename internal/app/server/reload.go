package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"parley/internal/app/config"
	"parley/internal/lib/panics"
)

// lookEvery is how often the files are looked at.
// A change counts once it has lasted for one look, so that a file is not read half written.
const lookEvery = 500 * time.Millisecond

// reloader brings a node up to date with its configuration.
type reloader struct {
	*wiring
	node  *Node
	load  func() (*config.Config, error)
	asked <-chan os.Signal
	// hide keeps files from the agents.
	hide func(...string)
	// started is the configuration that the server started with.
	started *config.Config
	files   []string
}

// run reloads when a file has changed, and when asked.
func (r *reloader) run(ctx context.Context) error {
	r.watch(r.started.Path)
	r.watch(r.started.Files...)
	applied := r.look()
	seen := applied
	for {
		select {
		case <-time.After(lookEvery):
			before := seen
			seen = r.look()
			if seen == applied || seen != before {
				continue
			}
		case <-r.asked:
			seen = r.look()
		case <-ctx.Done():
			return nil
		}
		if err := panics.Catch(func() error { return r.reload(ctx) }); err != nil {
			r.log.Error("the configuration is refused, and the last good one stays", "err", err)
		}
		// A file that is new to the list is missing from this state, so the configuration is read once more.
		applied = seen
	}
}

// watch adds to the files that are looked at.
func (r *reloader) watch(files ...string) {
	r.files = append(r.files, files...)
	slices.Sort(r.files)
	r.files = slices.Compact(r.files)
}

// look sums up the files' state.
func (r *reloader) look() string {
	var state []byte
	for _, file := range r.files {
		var st syscall.Stat_t
		_ = syscall.Stat(file, &st) // a file that is missing has a state too
		state = fmt.Appendln(state, st.Ino, st.Size, st.Ctim)
	}
	return string(state)
}

func (r *reloader) reload(ctx context.Context) error {
	cfg, err := r.load()
	if cfg != nil {
		r.node.Masker.Learn(cfg.Secrets()...)
		r.hide(cfg.Files...)
		r.watch(cfg.Files...)
	}
	switch {
	case err != nil:
		return err
	case cfg.Blank && !r.started.Blank:
		return errors.New("the file is empty or gone; to run on the defaults, start the server again")
	case r.started.Sandbox == config.NoSandbox && (cfg.HasPersonalLogins() || cfg.HasPersonalServers()):
		return errors.New("people's own logins and connections need the sandbox; start the server again")
	}
	if err := checkUserNames(ctx, r.node.Store, cfg.Users); err != nil {
		return err
	}
	waiting := cfg.Keep(r.started)
	settings, err := r.settings(cfg)
	if err != nil {
		return err
	}
	r.node.Configure(settings)
	r.node.warnOfMissingKeys(ctx)
	logAllow(ctx, cfg, r.node.Store, r.log)
	if len(waiting) > 0 {
		r.log.Warn("these keys take effect at the next start", "keys", waiting)
	}
	r.log.Info("the configuration is reloaded")
	return nil
}
