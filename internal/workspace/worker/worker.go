// Package worker starts an agent program for a conversation: its sandbox, the gateway, and the runtime inside.
package worker

import (
	"context"
	"errors"
	"sync/atomic"

	"parley/internal/gateway"
	"parley/internal/gateway/connector"
	"parley/internal/lib/metrics"
	"parley/internal/lib/panics"
	"parley/internal/runtime"
	"parley/internal/workspace/disk"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/service"
)

// Worker is a sandbox with an agent program in it. Between turns it can reach no model.
type Worker struct {
	// Session is nil until Start.
	Session runtime.Session
	Box     sandbox.Box
	Disk    *disk.Watch
	// Services are the programs that run beside the agent.
	Services *service.Set
	// Resumed is true if the program reopened its memory. Otherwise it starts with none.
	Resumed bool
	// Token stands in for every credential, and is good for this worker alone.
	Token string

	launcher *Launcher
	// secrets are the agent's, by name.
	secrets map[string]string
	program runtime.Runtime
	gateway *gateway.Gateway
	links   []*connector.Link
	offer   offer
	// wrapsGit is true if the agent has repositories.
	wrapsGit bool
	// spareDir is empty unless the worker began as a spare.
	spareDir string
	// bases gives up the bases that the worker holds on this node.
	bases []func()
	// plan and login are nil unless a plan pays.
	plan  *Plan
	login *openLogin

	// granted is nil between turns.
	granted atomic.Pointer[Grant]
	revoke  func()
	// restricted is true once RestrictNetwork has been called.
	restricted atomic.Bool
	opened     openedHosts
}

// Start runs the agent's program, with a fresh memory if the given one cannot be reopened.
func (w *Worker) Start(ctx context.Context, model Model, project runtime.Project, instructions, memory string) error {
	if w.program == nil {
		return errors.New("its runtime is no longer installed")
	}
	spec := runtime.Spec{
		Box:          w.Box,
		ModelURL:     w.Box.GatewayURL() + gateway.ModelPath,
		ToolsURL:     w.Box.GatewayURL() + gateway.ToolsPath,
		Token:        w.Token,
		Provider:     model.Provider,
		Model:        model.Name,
		Effort:       model.Effort,
		WebSearch:    model.WebSearch,
		HourCache:    model.HourCache,
		Instructions: instructions + w.aboutServers(),
		Project:      project,
		Memory:       memory,
	}
	if w.plan != nil {
		spec.Plan = true
		spec.ModelURL = w.plan.URL
	}
	session, err := w.program.Start(ctx, spec)
	if errors.Is(err, runtime.ErrMemoryLost) {
		spec.Memory = ""
		session, err = w.program.Start(ctx, spec)
	}
	if err != nil {
		return err
	}
	w.Session = session
	w.Resumed = spec.Memory != ""
	return nil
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
func (w *Worker) Close() error {
	w.Disk.Close()
	if w.revoke != nil {
		w.revoke()
	}
	var sessionErr error
	if w.Session != nil {
		sessionErr = panics.Catch(w.Session.Close)
	}
	for _, link := range w.links {
		defer link.Close()
	}
	defer metrics.Sandboxes.Dec()
	defer w.launcher.workers.Delete(w)

	w.Services.Stop()
	// A program may renew its login until it has ended.
	w.Box.Stop()
	w.gateway.CutConnections()
	if w.login != nil {
		w.login.readFrom(w.Box)
	}
	boxErr := w.Box.Close()
	releaseErr := w.release()
	return errors.Join(sessionErr, boxErr, releaseErr)
}

// release gives back what the worker had beside its box. No process may be running.
func (w *Worker) release() error {
	var planErr, spareErr error
	if w.login != nil {
		w.login.erase()
		planErr = w.plan.Release(w.login.encoded)
	}
	if w.spareDir != "" {
		spareErr = w.eraseSpareDir()
	}
	for _, release := range w.bases {
		release()
	}
	return errors.Join(planErr, spareErr)
}
