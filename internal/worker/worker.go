// Package worker starts an agent program for a conversation: its sandbox, the door, and the runtime inside.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/gateway"
	"parley/internal/gateway/egress"
	"parley/internal/gateway/model"
	"parley/internal/runtime"
	"parley/internal/sandbox"
)

// Launcher starts workers.
type Launcher struct {
	// Dir holds a folder for each conversation.
	Dir      string
	Sandbox  sandbox.Sandbox
	Runtimes map[string]runtime.Runtime
	// Transport carries every worker's model calls.
	Transport http.RoundTripper
	// Egress is the proxy's configuration, less what belongs to one agent.
	Egress egress.Options
}

// Spec is what a worker starts with.
type Spec struct {
	Conversation chat.ConversationID
	Agent        agent.Agent
	Instructions string
	// Memory is what to resume, or empty.
	Memory string
}

// Worker is a running agent program. Between turns it can reach no model.
type Worker struct {
	Session runtime.Session
	// Resumed is set when it reopened Spec.Memory. Otherwise it starts with no memory.
	Resumed bool
	// Token stands in for the API key, and is good for this worker alone.
	Token string

	box     sandbox.Box
	door    *gateway.Door
	refused atomic.Pointer[func(string)]
}

// Grant is what a turn lends its worker.
type Grant struct {
	Model model.Grant
	// Refused is told the line that `network` would need for a host that the proxy turned down.
	Refused func(entry string)
}

// Launch starts a worker, with a fresh memory if the old one cannot be reopened.
func (l *Launcher) Launch(ctx context.Context, spec Spec) (*Worker, error) {
	program, ok := l.Runtimes[spec.Agent.Runtime]
	if !ok {
		return nil, fmt.Errorf("no runtime is named %q", spec.Agent.Runtime)
	}
	w := &Worker{Token: "parley-" + rand.Text(), Resumed: spec.Memory != ""}

	proxy := l.Egress
	proxy.Network = func() []string { return spec.Agent.Network }
	proxy.Refused = func(entry string) {
		if tell := w.refused.Load(); tell != nil {
			(*tell)(entry)
		}
	}
	w.door = gateway.New(gateway.Options{Token: w.Token, Transport: l.Transport, Egress: proxy})

	var err error
	w.box, err = l.Sandbox.Open(sandbox.Spec{
		Dir: filepath.Join(l.Dir, string(spec.Conversation)), Mounts: spec.Agent.Mounts, Door: w.door,
	})
	if err != nil {
		return nil, fmt.Errorf("open sandbox: %w", err)
	}

	start := runtime.Spec{
		Box: w.box, ModelURL: w.box.DoorURL() + gateway.ModelPath, Token: w.Token,
		Model: spec.Agent.Model, Instructions: spec.Instructions, Memory: spec.Memory,
	}
	w.Session, err = program.Start(ctx, start)
	if errors.Is(err, runtime.ErrMemoryLost) {
		start.Memory, w.Resumed = "", false
		w.Session, err = program.Start(ctx, start)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", spec.Agent.Runtime, err), w.box.Close())
	}
	return w, nil
}

// Grant opens the door for one turn. revoke ends the model calls in flight.
func (w *Worker) Grant(g Grant) (revoke func()) {
	w.refused.Store(&g.Refused)
	shut := w.door.Grant(g.Model)
	return func() {
		shut()
		w.refused.Store(nil)
	}
}

// Alive reports whether the program can still take a prompt. It is for use between turns.
func (w *Worker) Alive() bool {
	select {
	case <-w.Session.Events():
		return false
	default:
		return true
	}
}

// Close ends every process in the sandbox. The working tree and the memory stay.
func (w *Worker) Close() error {
	return errors.Join(w.Session.Close(), w.box.Close())
}
