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

	"parley/internal/agent"
	"parley/internal/agent/skill"
	"parley/internal/domain/chat"
	"parley/internal/gateway"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/egress"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/lib/metrics"
	"parley/internal/lib/panics"
	"parley/internal/runtime"
	"parley/internal/workspace/base"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/service"
	"parley/internal/workspace/snapshot"
)

// Launcher starts workers.
type Launcher struct {
	// Dir is the data folder.
	Dir     string
	Sandbox sandbox.Sandbox
	// Movable is true if the sandbox's programs never see the host's paths, so that a folder can move under them.
	Movable bool
	// Overlays is true if a box in the data folder can be on a base.
	Overlays bool
	// Terminals is true if a box can have a sandbox.Guest.
	Terminals bool
	// Roots is true if a box can have a sandbox.Root.
	Roots bool
	// Remote is true if each box is a sandbox.Remote, whose root is an image that its own machine pulls.
	Remote   bool
	Runtimes *live.Value[map[string]runtime.Runtime]
	Dialer   *connector.Dialer
	Mirrors  *git.Mirrors
	Bases    *base.Store
	Disk     *disk.Guard
	// Transport carries every worker's model calls.
	Transport http.RoundTripper
	// Egress is the proxy's configuration, less what belongs to one agent.
	Egress egress.Options

	// workers has a *Worker as a key for each that is open.
	workers sync.Map
}

// Folder is the host folder of a conversation's sandbox.
func (l *Launcher) Folder(c chat.ConversationID) string {
	return filepath.Join(l.Dir, "conversations", string(c))
}

func (l *Launcher) loginsDir() string { return filepath.Join(l.Dir, "open-logins") }
func (l *Launcher) sparesDir() string { return filepath.Join(l.Dir, "spares") }
func (l *Launcher) skillsDir() string { return filepath.Join(l.Dir, "skills") }

// CleanUp erases what an earlier server left: its skills, its spares, and any open logins.
func (l *Launcher) CleanUp() error {
	loginsErr := sandbox.Erase(l.loginsDir())
	sparesErr := sandbox.Erase(l.sparesDir())
	skillsErr := os.RemoveAll(l.skillsDir())
	return errors.Join(loginsErr, sparesErr, skillsErr)
}

// Install copies an agent's skills to a new folder, so that warm conversations keep the ones they have.
func (l *Launcher) Install(a *agent.Agent) error {
	if len(a.Skills) == 0 {
		return nil
	}
	a.SkillsDir = filepath.Join(l.skillsDir(), string(a.ID)+"-"+rand.Text()[:8])
	return skill.Install(a.SkillsDir, a.Skills)
}

// Spec is what a worker's sandbox opens with.
type Spec struct {
	// Dir and Lower are for sandbox.Spec's Dir and Base. They are host paths, so the workspace fills them in.
	Dir, Lower string
	Root       Root
	Agent      agent.Agent
	// Env has variables for every program in the sandbox, which also gets the agent's secrets.
	Env map[string]string
	// Agents is the configuration as it changes. A host that it takes away is out of reach at once.
	Agents  *live.Value[agent.Set]
	Servers []connector.Access
	// Plan is nil unless a plan pays.
	Plan *Plan
	// Waiting is as in sandbox.Spec.
	Waiting func()
}

// Root is a sandbox's system folders. The zero value is the host's.
type Root struct {
	// Base holds the files. OverHost, Env and Image are as in sandbox.Root.
	Base     base.ID
	OverHost bool
	Env      []string
	Image    string
}

// Open returns a worker that runs nothing yet, and must be closed. ctx bounds only the opening.
func (l *Launcher) Open(ctx context.Context, spec Spec) (*Worker, error) {
	a := spec.Agent
	w := &Worker{Token: "parley-" + rand.Text(), launcher: l, program: l.Runtimes.Get()[a.Runtime], plan: spec.Plan}
	w.secrets = a.Secrets
	boxSpec := sandbox.Spec{
		Dir: spec.Dir, Base: spec.Lower, Mounts: a.Mounts, Skills: a.SkillsDir, Limits: a.Limits,
		Runtime: a.Runtime, Waiting: spec.Waiting,
	}
	var vendorHosts []string
	if spec.Plan != nil {
		login, err := l.openLogin(a.Runtime, spec.Plan.Login)
		if err != nil {
			releaseErr := spec.Plan.Release(nil)
			return nil, errors.Join(err, releaseErr)
		}
		w.login = login
		boxSpec.Login = login.dir
		vendorHosts = spec.Plan.hosts(login.planner)
	}
	for _, access := range spec.Servers {
		w.links = append(w.links, l.Dialer.Link(access))
	}
	repos := slices.Concat(a.Repos, a.RepoPatterns)
	proxy := w.egressOptions(spec, vendorHosts)
	w.gateway = gateway.New(gateway.Options{
		Token:     w.Token,
		Transport: l.Transport,
		Scratch:   l.Dir,
		Egress:    proxy,
		Repos:     repos,
		Mirrors:   l.Mirrors,
	})
	boxSpec.Gateway = panics.Handler(w.gateway, w.reportPanic)

	box, err := w.openOnRoot(ctx, boxSpec, spec.Root, proxy)
	if err != nil {
		releaseErr := w.release()
		return nil, errors.Join(fmt.Errorf("open sandbox: %w", err), releaseErr)
	}
	w.Box = box
	if len(repos) > 0 {
		if err := w.installGitWrapper(ctx); err != nil {
			closeErr := box.Close()
			releaseErr := w.release()
			return nil, errors.Join(fmt.Errorf("set up git: %w", err), closeErr, releaseErr)
		}
	}
	w.Services = service.New(box)
	w.SetVariables(spec.Env, a.Secrets)
	w.Disk = l.Disk.Watch(disk.Sandbox{
		Folders:      boxSpec.HostFolders().Writable(),
		Protected:    protectedFolders(boxSpec.HostFolders()),
		Base:         boxSpec.Base,
		CopiedAt:     snapshot.Tree{Dir: boxSpec.Dir}.CopiedAt(),
		Limit:        a.Limits.Disk,
		SavedSizes:   snapshot.Tree{Dir: boxSpec.Dir}.CapturedSizes,
		DeletedBytes: box.DeletedBytes,
		Kill:         box.Stop,
	})
	l.workers.Store(w, true)
	metrics.Sandboxes.Inc()
	box.Setenv(git.Environment(repos, box.GatewayURL()+gateway.GitPath, w.Token, a.Handle)...)
	return w, nil
}

// openOnRoot holds the root's base for as long as the worker lasts.
func (w *Worker) openOnRoot(
	ctx context.Context, spec sandbox.Spec, root Root, proxy egress.Options,
) (sandbox.Box, error) {
	spec.Root.Image = root.Image
	if root.Base != "" && root.Image == "" {
		dir, release, err := w.launcher.Bases.Use(ctx, root.Base)
		if err != nil {
			// The cause is not wrapped, since it could pass for damage to the conversation's own files.
			return nil, fmt.Errorf("unpack its root: %s", err.Error())
		}
		w.bases = append(w.bases, release)
		spec.Root = sandbox.Root{Dir: filepath.Join(dir, "root"), OverHost: root.OverHost, Env: root.Env}
	}
	return w.launcher.openBox(ctx, spec, proxy, w.login)
}

// openBox opens a box whose tools work with the proxy, and with the login in it, unless that is nil.
func (l *Launcher) openBox(
	ctx context.Context, spec sandbox.Spec, proxy egress.Options, login *openLogin,
) (sandbox.Box, error) {
	box, err := l.Sandbox.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err := proxy.Equip(ctx, box); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	if login == nil {
		return box, nil
	}
	if err := login.writeTo(ctx, box); err != nil {
		return nil, errors.Join(err, box.Close())
	}
	return box, nil
}

// KillAll ends every worker's processes at once. Each worker must still be closed.
func (l *Launcher) KillAll() {
	for key := range l.workers.Range {
		go panics.Run(key.(*Worker).Box.Stop) //nolint:errcheck // the worker's own Close reports a failure
	}
}

// protectedFolders are those that a full disk never costs a file: the runtime's memory, and a plan's login.
func protectedFolders(own sandbox.Folders) []string {
	var folders []string
	for _, memory := range runtime.MemoryFolders {
		folders = append(folders, filepath.Join(own.Home, memory))
	}
	if own.Login != "" {
		folders = append(folders, own.Login)
	}
	return folders
}
