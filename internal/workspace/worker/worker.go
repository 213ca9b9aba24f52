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
	"sync"
	"sync/atomic"
	"syscall"

	"parley/internal/gateway/connector"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/lib/metrics"
	"parley/internal/lib/panics"

	"parley/internal/agent"
	"parley/internal/agent/skill"
	"parley/internal/domain/chat"
	"parley/internal/gateway"
	"parley/internal/gateway/egress"
	"parley/internal/gateway/model"
	"parley/internal/gateway/tools"
	"parley/internal/runtime"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
)

// Launcher starts workers.
type Launcher struct {
	// Dir is the data folder.
	Dir     string
	Sandbox sandbox.Sandbox
	// Movable is set if its programs never see the host's paths, so that a folder can move under them.
	Movable  bool
	Runtimes *live.Value[map[string]runtime.Runtime]
	Dialer   *connector.Dialer
	Mirrors  *git.Mirrors
	Disk     *disk.Guard
	// Transport carries every worker's model calls.
	Transport http.RoundTripper
	// Egress is the proxy's configuration, less what belongs to one agent.
	Egress egress.Options

	// boxes holds those that are open.
	boxes sync.Map
}

// CleanUp erases what an earlier server left: its skills, its spares, and any open logins.
func (l *Launcher) CleanUp() error {
	return errors.Join(sandbox.Erase(l.loginsDir()), sandbox.Erase(filepath.Join(l.Dir, "spares")), os.RemoveAll(filepath.Join(l.Dir, "skills")))
}

// Install copies an agent's skills to a new folder, so that warm conversations keep the ones they have.
func (l *Launcher) Install(a *agent.Agent) error {
	if len(a.Skills) == 0 {
		return nil
	}
	a.SkillsDir = filepath.Join(l.Dir, "skills", string(a.ID)+"-"+rand.Text()[:8])
	return skill.Install(a.SkillsDir, a.Skills)
}

// Folder is the host folder of a conversation's sandbox.
func (l *Launcher) Folder(c chat.ConversationID) string {
	return filepath.Join(l.Dir, "conversations", string(c))
}

// Spec is what a worker's sandbox opens with.
type Spec struct {
	// Conversation is empty for a spare, which is moved to one later.
	Conversation chat.ConversationID
	Agent        agent.Agent
	// Agents is the configuration as it changes. A host that it takes away is out of reach at once.
	Agents  *live.Value[agent.Set]
	Servers []connector.Access
	// Plan is nil unless a plan pays.
	Plan *Plan
}

// Worker is a sandbox with an agent program in it. Between turns it can reach no model.
type Worker struct {
	// Session is nil until Start.
	Session runtime.Session
	Box     sandbox.Box
	Disk    *disk.Watch
	// Resumed is set when it reopened its memory. Otherwise it starts with none.
	Resumed bool
	// Token stands in for every credential, and is good for this worker alone.
	Token string

	launcher *Launcher
	spareDir string
	program  runtime.Runtime
	plan     *Plan
	door     *gateway.Gateway
	links    []*connector.Link
	granted  atomic.Pointer[Grant]
	sealed   atomic.Bool
	revoke   func()
	// closed runs once every process has ended.
	closed func() error
}

// Grant is what a turn lends its worker.
type Grant struct {
	// Model is nil when a plan pays, and before the agent runs.
	Model *model.Grant
	Tools tools.Grant
	Git   git.Grant
	// Refused is told the line that `network` would need for a host that the proxy turned down.
	Refused func(entry string)
	// Panicked is told when the door panics on a request.
	Panicked func(error)
	// Reach has the last word on a host that is allowed.
	Reach func(ctx context.Context, entry string) error
}

// Open returns a worker that runs nothing yet, and must be closed.
func (l *Launcher) Open(spec Spec) (_ *Worker, err error) {
	a := spec.Agent
	w := &Worker{Token: "parley-" + rand.Text(), program: l.Runtimes.Get()[a.Runtime], plan: spec.Plan, closed: func() error { return nil }}
	box := sandbox.Spec{Dir: l.Folder(spec.Conversation), Mounts: a.Mounts, Skills: a.SkillsDir, Limits: a.Limits}
	if spec.Conversation == "" {
		w.spareDir = filepath.Join(l.Dir, "spares", rand.Text())
		box.Dir, w.closed = w.spareDir, func() error {
			// Once it has moved, there is only a link.
			if os.Remove(w.spareDir) == nil {
				return nil
			}
			return sandbox.Erase(w.spareDir)
		}
	}
	var vendor []string
	if spec.Plan != nil {
		folder, err := l.openLogin(a.Runtime, spec.Plan.Login)
		if err != nil {
			return nil, errors.Join(err, spec.Plan.Release(nil))
		}
		box.Login, vendor = folder.dir, spec.Plan.hosts(folder.planner)
		w.closed = func() error { return spec.Plan.Release(folder.close()) }
	}

	proxy := l.Egress
	proxy.Network = slices.Concat(a.Network, vendor)
	proxy.Now = func() ([]string, <-chan struct{}) {
		agents, changed := spec.Agents.Watch()
		return slices.Concat(agents[a.ID].Network, vendor), changed
	}
	proxy.Refused = func(entry string) {
		if g := w.granted.Load(); g != nil {
			g.Refused(entry)
		}
	}
	proxy.Permit = func(ctx context.Context, entry string) error {
		switch g := w.granted.Load(); {
		case slices.Contains(vendor, entry):
		case g != nil:
			return g.Reach(ctx, entry)
		case w.sealed.Load():
			return errors.New("the turn is over")
		}
		return nil
	}
	for _, access := range spec.Servers {
		w.links = append(w.links, l.Dialer.Link(access))
	}
	w.door = gateway.New(gateway.Options{Token: w.Token, Transport: l.Transport, Egress: proxy, Repos: a.Repos, Mirrors: l.Mirrors})
	box.Gateway = panics.Handler(w.door, func(err error) {
		if g := w.granted.Load(); g != nil && g.Panicked != nil {
			g.Panicked(err)
		}
	})
	if w.Box, err = l.Sandbox.Open(box); err != nil {
		return nil, errors.Join(fmt.Errorf("open sandbox: %w", err), w.closed())
	}
	w.launcher = l
	w.Disk = l.Disk.Watch(disk.Sandbox{
		Folders: w.Box.Outside().Writable(), Limit: a.Limits.Disk, DeletedBytes: w.Box.DeletedBytes,
		Kill: func() { w.Box.Close() },
	})
	l.boxes.Store(w, true)
	metrics.Sandboxes.Inc()
	w.Box.Setenv(git.Environment(a.Repos, w.Box.GatewayURL()+gateway.GitPath, w.Token, a.Handle)...)
	return w, nil
}

// Start runs the agent's program, with a fresh memory if the given one cannot be reopened.
func (w *Worker) Start(ctx context.Context, model, instructions, memory string) error {
	if w.program == nil {
		return errors.New("its runtime is no longer installed")
	}
	door := w.Box.GatewayURL()
	start := runtime.Spec{
		Box: w.Box, ModelURL: door + gateway.ModelPath, ToolsURL: door + gateway.ToolsPath, Token: w.Token,
		Model: model, Instructions: instructions, Memory: memory,
	}
	if w.plan != nil {
		start.Plan, start.ModelURL = true, w.plan.URL
	}
	session, err := w.program.Start(ctx, start)
	if errors.Is(err, runtime.ErrMemoryLost) {
		start.Memory = ""
		session, err = w.program.Start(ctx, start)
	}
	if err == nil {
		w.Session, w.Resumed = session, start.Memory != ""
	}
	return err
}

// keptOutput is how much of the end of a script's output is kept.
const keptOutput = 6 << 10

// Shell runs a shell with these arguments in the sandbox. All that it starts ends with it.
func (w *Worker) Shell(ctx context.Context, args ...string) (output string, err error) {
	p, err := w.Box.Start(ctx, sandbox.Command{Program: "/bin/bash", Args: args})
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, p.Kill)()
	p.Stdin().Close()
	for piece := make([]byte, keptOutput); err == nil; {
		var n int
		n, err = p.Stdout().Read(piece)
		output = chat.ClipStart(output+string(piece[:n]), keptOutput)
	}
	return output, p.Wait()
}

// Grant opens the door for one turn. revoke ends the calls in flight.
func (w *Worker) Grant(g Grant) (revoke func()) {
	w.granted.Store(&g)
	shut := []func(){w.door.GrantTools(g.Tools), w.door.GrantGit(g.Git)}
	if g.Model != nil {
		shut = append(shut, w.door.GrantModel(*g.Model))
	}
	w.revoke = sync.OnceFunc(func() {
		for _, f := range slices.Backward(shut) {
			f()
		}
		w.granted.Store(nil)
	})
	return w.revoke
}

// RestrictNetwork cuts its connections to other hosts. From then on it reaches one only by a turn's word.
func (w *Worker) RestrictNetwork() {
	w.sealed.Store(true)
	w.door.CutConnections()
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

// Close ends the calls in flight, and then every process in the sandbox. The working tree and the memory stay.
func (w *Worker) Close() (err error) {
	w.Disk.Close()
	if w.revoke != nil {
		w.revoke()
	}
	if w.Session != nil {
		err = panics.Catch(w.Session.Close)
	}
	for _, link := range w.links {
		defer link.Close()
	}
	defer metrics.Sandboxes.Dec()
	defer w.launcher.boxes.Delete(w)
	return errors.Join(err, w.Box.Close(), w.closed())
}

// Move makes a spare's folder take the place of an empty one. The sandbox's mounts follow, and a link stays for its old path.
func (w *Worker) Move(to string) error {
	if err := syscall.Rename(w.spareDir, to); err != nil {
		return err
	}
	w.Disk.BeginTurn()
	return os.Symlink(to, w.spareDir)
}

// KillAll ends every worker's processes at once. Each must still be closed.
func (l *Launcher) KillAll() {
	for w := range l.boxes.Range {
		go panics.Catch(w.(*Worker).Box.Close) //nolint:errcheck // its own Close reports a failure
	}
}
