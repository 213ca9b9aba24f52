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

// openSandbox tries the one that is configured. With none configured, it takes the first that passes its probe.
func openSandbox(ctx context.Context, cfg *config.Config, log *slog.Logger) (_ sandbox.Sandbox, say string, _ error) {
	if cfg.Sandbox == config.NoSandbox {
		log.Warn("`sandbox: none` is set, so agents can read and reach all that this server can, its keys included")
		return unconfined.Sandbox{}, "none, as configured", nil
	}
	hide := append([]string{cfg.DataDir, cfg.Snapshots.Folder}, cfg.Files...)
	var failures []string
	if cfg.Sandbox != config.Landlock {
		boxes, err := bwrap.New(hide...)
		if err == nil {
			err = boxes.Probe(ctx, cfg.DataDir)
		}
		if err == nil {
			return boxes, "bubblewrap works", nil
		}
		failures = append(failures, err.Error())
	}
	if cfg.Sandbox != config.Bubblewrap && ctx.Err() == nil {
		boxes, err := landlock.New(hide...)
		if err == nil {
			err = box.Probe(ctx, boxes, cfg.DataDir)
		}
		if say = strings.Join(append([]string{"Landlock works"}, failures...), "; bubblewrap, which confines more, does not: "); err == nil {
			log.Info(say)
			return boxes, say, nil
		}
		failures = append(failures, "Landlock does not work: "+err.Error())
	}
	return nil, "", fmt.Errorf("agents cannot be sandboxed: %s", strings.Join(failures, ". "))
}
