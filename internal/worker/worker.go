// Package worker starts an agent program for a conversation: its sandbox, the door, and the runtime inside.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"parley/internal/agent"
	"parley/internal/chat"
	"parley/internal/gateway"
	"parley/internal/gateway/egress"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
	"parley/internal/runtime"
	"parley/internal/sandbox"
	"parley/internal/skill"
)

// Launcher starts workers.
type Launcher struct {
	// Dir is the data folder.
	Dir      string
	Sandbox  sandbox.Sandbox
	Runtimes map[string]runtime.Runtime
	// Transport carries every worker's model calls.
	Transport http.RoundTripper
	// Egress is the proxy's configuration, less what belongs to one agent.
	Egress egress.Options
}

func (l *Launcher) skillsDir(a agent.Agent) string {
	if len(a.Skills) == 0 {
		return ""
	}
	return filepath.Join(l.Dir, "skills", string(a.ID))
}

// Prepare installs the agents' skills, and erases the open logins that a crash may have left.
func (l *Launcher) Prepare(agents agent.Set) error {
	err := errors.Join(sandbox.Erase(l.loginsDir()), os.RemoveAll(filepath.Join(l.Dir, "skills")))
	for _, a := range agents {
		if dir := l.skillsDir(a); dir != "" {
			err = errors.Join(err, skill.Install(dir, a.Skills))
		}
	}
	return err
}

func (l *Launcher) boxSpec(c chat.ConversationID) sandbox.Spec {
	return sandbox.Spec{Dir: filepath.Join(l.Dir, "conversations", string(c))}
}

// TurnDir is the host folder that holds one turn's attachments.
func (l *Launcher) TurnDir(c chat.ConversationID, t chat.TurnID) string {
	return filepath.Join(l.boxSpec(c).Folders().Turn, turnFolder(t))
}

// turnFolder is short, since models have to spell it.
func turnFolder(t chat.TurnID) string { return string(t[max(len(t)-8, 0):]) }

// Spec is what a worker starts with.
type Spec struct {
	Conversation chat.ConversationID
	Agent        agent.Agent
	Model        string
	// Instructions is given the folders as the agent sees them.
	Instructions func(sandbox.Folders) string
	// Memory is what to resume, or empty.
	Memory string
	// Plan is nil unless a plan pays.
	Plan *Plan
}

// Worker is a running agent program. Between turns it can reach no model.
type Worker struct {
	Session runtime.Session
	Box     sandbox.Box
	// Resumed is set when it reopened Spec.Memory. Otherwise it starts with no memory.
	Resumed bool
	// Token stands in for the API key, and is good for this worker alone.
	Token string

	door    *gateway.Door
	refused atomic.Pointer[func(string)]
	// closed runs once every process has ended.
	closed func() error
}

// Grant is what a turn lends its worker.
type Grant struct {
	// Model is nil when a plan pays.
	Model *model.Grant
	Tools tools.Grant
	// Refused is told the line that `network` would need for a host that the proxy turned down.
	Refused func(entry string)
}

// Launch starts a worker, with a fresh memory if the old one cannot be reopened.
func (l *Launcher) Launch(ctx context.Context, spec Spec) (_ *Worker, err error) {
	w := &Worker{Token: "parley-" + rand.Text(), Resumed: spec.Memory != "", closed: func() error { return nil }}
	box, network := l.boxSpec(spec.Conversation), spec.Agent.Network
	box.Mounts, box.Skills = spec.Agent.Mounts, l.skillsDir(spec.Agent)
	var vendor []string
	if spec.Plan != nil {
		folder, err := l.openLogin(spec.Agent.Runtime, spec.Plan.Login)
		if err != nil {
			return nil, errors.Join(err, spec.Plan.Release(nil))
		}
		box.Login, vendor = folder.dir, spec.Plan.hosts(folder.planner)
		w.closed = func() error { return spec.Plan.Release(folder.close()) }
	}

	proxy := l.Egress
	proxy.Network = func() []string { return slices.Concat(network, vendor) }
	proxy.Refused = func(entry string) {
		if tell := w.refused.Load(); tell != nil {
			(*tell)(entry)
		}
	}
	w.door = gateway.New(gateway.Options{Token: w.Token, Transport: l.Transport, Egress: proxy})
	box.Door = w.door
	if w.Box, err = l.Sandbox.Open(box); err != nil {
		return nil, errors.Join(fmt.Errorf("open sandbox: %w", err), w.closed())
	}
	if err := w.start(ctx, l.Runtimes[spec.Agent.Runtime], spec); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s: %w", spec.Agent.Runtime, err), w.Box.Close(), w.closed())
	}
	return w, nil
}

func (w *Worker) start(ctx context.Context, program runtime.Runtime, spec Spec) (err error) {
	door := w.Box.DoorURL()
	start := runtime.Spec{
		Box: w.Box, ModelURL: door + gateway.ModelPath, ToolsURL: door + gateway.ToolsPath, Token: w.Token,
		Model: spec.Model, Instructions: spec.Instructions(w.Box.Inside()), Memory: spec.Memory,
	}
	if spec.Plan != nil {
		start.Plan, start.ModelURL = true, spec.Plan.URL
	}
	w.Session, err = program.Start(ctx, start)
	if errors.Is(err, runtime.ErrMemoryLost) {
		start.Memory, w.Resumed = "", false
		w.Session, err = program.Start(ctx, start)
	}
	return err
}

// TurnDir is Launcher.TurnDir as the agent sees it.
func (w *Worker) TurnDir(t chat.TurnID) string {
	return filepath.Join(w.Box.Inside().Turn, turnFolder(t))
}

// Grant opens the door for one turn. revoke ends the calls in flight.
func (w *Worker) Grant(g Grant) (revoke func()) {
	w.refused.Store(&g.Refused)
	shut := []func(){w.door.GrantTools(g.Tools)}
	if g.Model != nil {
		shut = append(shut, w.door.GrantModel(*g.Model))
	}
	return func() {
		for _, f := range slices.Backward(shut) {
			f()
		}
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
	return errors.Join(w.Session.Close(), w.Box.Close(), w.closed())
}
