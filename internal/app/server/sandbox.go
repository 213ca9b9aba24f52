package server

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"parley/internal/app/config"
	"parley/internal/workspace/pod"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/internal/workspace/sandbox/landlock"
	"parley/internal/workspace/sandbox/unconfined"
	"parley/internal/workspace/snapshot"
)

// sandboxes opens and probes each sandbox that can be configured.
var sandboxes = map[config.Sandbox]func(ctx context.Context, cfg *config.Config, hide []string) (openedSandbox, error){
	config.Kubernetes: openKubernetes,
	config.Bubblewrap: openBubblewrap,
	config.Landlock:   openLandlock,
	config.NoSandbox:  openUnconfined,
}

// defaultSandboxes are tried in this order when none is configured.
var defaultSandboxes = []config.Sandbox{config.Bubblewrap, config.Landlock}

// openedSandbox is a sandbox that has passed its probe, with what the server must know of it.
type openedSandbox struct {
	sandbox sandbox.Sandbox
	// summary is what doctor says of it.
	summary string
	// caveat is what the owner should know besides. It may be empty.
	caveat string
	// hide keeps more of the server's files from the agents.
	hide func(paths ...string)
	// owner is whose the agents' files are on this machine.
	owner snapshot.Owner
	// servesSpares is set if a running box does not notice that its folder is renamed, which taking a spare does.
	servesSpares bool
	// overlays is set if a box in the data folder can be on a base, and roots if it can have a sandbox.Root.
	overlays, roots bool
	// terminals is set if a box can have a sandbox.Guest.
	terminals bool
	// limitMemory switches `max_memory` on. It is nil if the sandbox has no such limit.
	limitMemory func() error
	// pods is nil unless the boxes are Pods.
	pods *pod.Sandbox
}

// openSandbox tries the sandbox that is configured. With none configured, it takes the first that passes its probe.
func openSandbox(ctx context.Context, cfg *config.Config, log *slog.Logger) (openedSandbox, error) {
	names := defaultSandboxes
	if cfg.Sandbox != "" {
		names = []config.Sandbox{cfg.Sandbox}
	}
	if cfg.Sandbox == config.NoSandbox {
		log.Warn("`sandbox: none` is set, so agents can read and reach all that this server can, its keys included")
	}
	hide := append([]string{cfg.DataDir, cfg.Snapshots.Folder}, cfg.Files...)
	var failures []string
	for _, name := range names {
		open, known := sandboxes[name]
		if !known {
			return openedSandbox{}, fmt.Errorf("this build has no sandbox named %q", name)
		}
		opened, err := open(ctx, cfg, hide)
		if err != nil {
			failures = append(failures, err.Error())
			continue
		}
		if len(failures) > 0 {
			opened.summary += fmt.Sprintf("; %s, which confines more, does not: %s", names[0], failures[0])
			log.Info(opened.summary)
		}
		if opened.caveat != "" {
			opened.summary += "; " + opened.caveat
			log.Warn(opened.summary)
		}
		return opened, nil
	}
	return openedSandbox{}, fmt.Errorf("agents cannot be sandboxed: %s", strings.Join(failures, ". "))
}

func openBubblewrap(ctx context.Context, cfg *config.Config, hide []string) (openedSandbox, error) {
	boxes, err := bwrap.New(hide...)
	if err != nil {
		return openedSandbox{}, err
	}
	var overlayErr, rootErr error
	var probing sync.WaitGroup
	probing.Go(func() { overlayErr = boxes.ProbeOverlay(ctx, cfg.DataDir) })
	probing.Go(func() { rootErr = boxes.ProbeRoot(ctx, cfg.DataDir) })
	err = boxes.Probe(ctx, cfg.DataDir)
	probing.Wait()
	if err != nil {
		return openedSandbox{}, err
	}
	return openedSandbox{
		sandbox:      boxes,
		summary:      bubblewrapSummary(overlayErr, rootErr),
		hide:         boxes.Hide,
		owner:        snapshot.Owner(boxes.Owner()),
		servesSpares: true,
		terminals:    true,
		overlays:     overlayErr == nil,
		roots:        rootErr == nil,
		limitMemory:  boxes.LimitMemory,
	}, nil
}

func bubblewrapSummary(overlayErr, rootErr error) string {
	summary := "bubblewrap works, with overlays"
	if overlayErr != nil {
		summary = fmt.Sprintf("bubblewrap works; each thread copies its base, since overlays need Linux 5.11 and a data "+
			"folder on a local disk or a volume (%v)", overlayErr)
	}
	if rootErr != nil {
		summary += fmt.Sprintf("; `image` and `packages` cannot be used (%v)", rootErr)
	}
	return summary
}

func openLandlock(ctx context.Context, cfg *config.Config, hide []string) (openedSandbox, error) {
	boxes, err := landlock.New(hide...)
	if err == nil {
		err = box.Probe(ctx, boxes, cfg.DataDir)
	}
	if err != nil {
		return openedSandbox{}, fmt.Errorf("the Landlock sandbox does not work: %w", err)
	}
	return openedSandbox{sandbox: boxes, summary: "Landlock works", hide: boxes.Hide}, nil
}

func openUnconfined(context.Context, *config.Config, []string) (openedSandbox, error) {
	return openedSandbox{sandbox: unconfined.Sandbox{}, summary: "none, as configured", hide: func(...string) {}}, nil
}

// use makes the node's agents run in the sandbox.
func (p *Parts) use(opened openedSandbox) {
	p.Launcher.Sandbox = opened.sandbox
	p.Launcher.Movable = opened.servesSpares
	p.Launcher.Overlays = opened.overlays
	p.Launcher.Roots = opened.roots
	p.Launcher.Terminals = opened.terminals
	p.Owner = opened.owner
	if opened.pods != nil {
		p.usePods(opened.pods)
	}
	if opened.limitMemory == nil {
		return
	}
	if err := opened.limitMemory(); err != nil {
		p.Log.Info("`max_memory` has no effect here", "why", err)
	}
}
