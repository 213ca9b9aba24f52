package server

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"parley/internal/app/config"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/box"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/internal/workspace/sandbox/landlock"
	"parley/internal/workspace/sandbox/unconfined"
)

// openSandbox tries the sandbox that is configured. With none configured, it takes the first that passes its probe.
func openSandbox(ctx context.Context, cfg *config.Config, log *slog.Logger) (_ sandbox.Sandbox, say string, _ error) {
	if cfg.Sandbox == config.NoSandbox {
		log.Warn("`sandbox: none` is set, so agents can read and reach all that this server can, its keys included")
		return unconfined.Sandbox{}, "none, as configured", nil
	}
	hide := append([]string{cfg.DataDir, cfg.Snapshots.Folder}, cfg.Files...)
	var failures []string
	if cfg.Sandbox != config.Landlock {
		boxes, err := openBubblewrap(ctx, cfg.DataDir, hide)
		if err == nil {
			return boxes, "bubblewrap works", nil
		}
		failures = append(failures, err.Error())
	}
	if cfg.Sandbox != config.Bubblewrap && ctx.Err() == nil {
		boxes, err := openLandlock(ctx, cfg.DataDir, hide)
		if err == nil {
			say = "Landlock works"
			if len(failures) > 0 {
				say += "; bubblewrap, which confines more, does not: " + failures[0]
			}
			log.Info(say)
			return boxes, say, nil
		}
		failures = append(failures, "Landlock does not work: "+err.Error())
	}
	return nil, "", fmt.Errorf("agents cannot be sandboxed: %s", strings.Join(failures, ". "))
}

func openBubblewrap(ctx context.Context, dataDir string, hide []string) (sandbox.Sandbox, error) {
	boxes, err := bwrap.New(hide...)
	if err != nil {
		return nil, err
	}
	return boxes, boxes.Probe(ctx, dataDir)
}

func openLandlock(ctx context.Context, dataDir string, hide []string) (sandbox.Sandbox, error) {
	boxes, err := landlock.New(hide...)
	if err != nil {
		return nil, err
	}
	return boxes, box.Probe(ctx, boxes, dataDir)
}
