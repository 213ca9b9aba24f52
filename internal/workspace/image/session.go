package image

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"parley/internal/gateway/egress"
	"parley/internal/lib/live"
	"parley/internal/workspace/sandbox"
)

// session is an ordinary sandbox in which apt runs, with all of an agent's confinement and limits.
type session struct {
	box sandbox.Box
	// shell runs the script that follows its arguments.
	shell sandbox.Command
	log   io.Writer
	room  func() int64
	// proxy refuses everything until allow is called.
	proxy *live.Value[*egress.Proxy]

	mu      sync.Mutex
	refused []string
}

// boxDir is the session's folder, which a build removes.
func (r Request) boxDir() string { return filepath.Join(r.Dir, "box") }

func (b *Builder) openSession(ctx context.Context, r Request, mounts ...string) (*session, error) {
	s := &session{log: r.Log, room: func() int64 { return b.Room(r.Dir) }, proxy: live.Of(egress.New(b.Egress))}
	spec := sandbox.Spec{Dir: r.boxDir(), Mounts: mounts, Limits: sandbox.DefaultLimits, Gateway: s}
	box, err := b.Sandbox.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	s.box = box
	return s, nil
}

// allow opens the network.
func (s *session) allow(ctx context.Context, options egress.Options) error {
	options.Refused = func(entry string) {
		const maxNamed = 5
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.refused) < maxNamed && !slices.Contains(s.refused, entry) {
			s.refused = append(s.refused, entry)
		}
	}
	s.proxy.Set(egress.New(options))
	return options.Equip(ctx, s.box)
}

func (s *session) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.proxy.Get().ServeHTTP(w, r) }

func (s *session) close() {
	s.box.Close()
	s.proxy.Get().Cut()
}

func (s *session) refusedHosts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refused)
}

// scriptError is the failure of a script that ran to its end.
type scriptError struct{ error }

// run runs a script, whose output read must take to its end. It stops the script if the disk's reserve is reached.
func (s *session) run(ctx context.Context, script string, args []string, read func(output io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	command := s.shell
	command.Args = slices.Concat(command.Args, []string{aptPrelude + script, "sh"}, args)
	process, err := s.box.Start(ctx, command)
	if err != nil {
		return err
	}
	defer process.Kill()
	defer context.AfterFunc(ctx, process.Kill)()
	go s.watchDisk(ctx, cancel)
	process.Stdin().Close()

	readErr := read(process.Stdout())
	if readErr != nil {
		process.Kill()
	}
	waitErr := process.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case readErr != nil:
		return readErr
	case waitErr != nil:
		return scriptError{waitErr}
	default:
		return nil
	}
}

func (s *session) watchDisk(ctx context.Context, stop context.CancelCauseFunc) {
	// A fast writer takes a quarter of a second to fill the reserve.
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for s.room() >= 0 {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
	stop(errDiskFull)
}

// output runs a script, and returns what it printed.
func (s *session) output(ctx context.Context, script string) (string, error) {
	const maxOutput = 32 << 20
	var text strings.Builder
	err := s.run(ctx, script, nil, func(output io.Reader) error {
		n, err := io.Copy(&text, io.LimitReader(output, maxOutput))
		if n == maxOutput {
			return errors.New("the output is too long")
		}
		return err
	})
	return text.String(), err
}
