// Package prepare makes a workspace fit to work in, before the agent gets a turn: its root, its checkouts, their setup
// and its services. What goes wrong is told to the thread and to the agent, and the turn goes on.
package prepare

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"sync"

	"parley/internal/domain/event"
	"parley/internal/pipeline/prompt"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/repos"
	"parley/internal/pipeline/turnspec"
	"parley/internal/store"
	"parley/internal/workspace"
	"parley/internal/workspace/environment"
	"parley/internal/workspace/worker"
)

// Preparer does one turn's share. Its methods fail only if the turn cannot go on.
type Preparer struct {
	Spec         turnspec.Spec
	Environments *environment.Manager
	Workspace    workspace.Workspace
	// Repos gives the turn's dealings with its repositories' hosts.
	Repos   func() *repos.Repos
	Journal *journal.Journal
	Log     *slog.Logger

	mu       sync.Mutex
	troubles []prompt.Trouble
	// missing has the URLs of the repositories that the tree lacks.
	missing []string
}

// Troubles returns what the agent has not yet been told of.
func (p *Preparer) Troubles() []prompt.Trouble {
	p.mu.Lock()
	defer p.mu.Unlock()
	untold := p.troubles
	p.troubles = nil
	return untold
}

func (p *Preparer) tellAgent(note, output string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.troubles = append(p.troubles, prompt.Trouble{Note: note, Output: p.Journal.Masker().Mask(output)})
}

// tellThread says each thing once in a conversation.
func (p *Preparer) tellThread(ctx context.Context, text string) {
	text = p.Journal.Masker().Mask(text)
	topic := fmt.Sprintf("workspace %.8x", sha256.Sum256([]byte(text)))
	if _, err := p.Spec.Audience.NoticeOnce(ctx, topic, text); err != nil && ctx.Err() == nil {
		p.Log.Error("cannot record a notice about the workspace", "err", err)
	}
}

// result is how a step went.
type result struct {
	output string
	// failure is nil if the step worked.
	failure error
}

func (r result) report() string { return r.output + "\n" + r.failure.Error() }

// runner runs a shell with these arguments in the sandbox. shown describes it as a tool call.
type runner func(ctx context.Context, shown event.ToolStarted, args []string) (result, error)

// unseen is a runner for the steps that are a part of a tool call, or too quick to show.
func (p *Preparer) unseen(ctx context.Context, _ event.ToolStarted, args []string) (result, error) {
	var output worker.Ends
	failure := p.Workspace.Worker().Step(ctx, &output, args...)
	return result{output: p.Journal.ToolOutput(output.String()), failure: failure}, ctx.Err()
}

// seen is a runner that shows the step. Only the turn's own goroutine may use it.
func (p *Preparer) seen(ctx context.Context, shown event.ToolStarted, args []string) (result, error) {
	shown.ID = store.NewID()
	if err := p.Journal.Append(ctx, shown); err != nil {
		return result{}, err
	}
	done, err := p.unseen(ctx, shown, args)
	p.Journal.Queue(event.ToolEnded{ID: shown.ID, Output: done.output, Failed: done.failure != nil})
	return done, err
}

// waitingFor shows the wait for a build as a step.
func (p *Preparer) waitingFor(ctx context.Context, what string) environment.Waiting {
	return func() func(failure string) {
		shown := event.ToolStarted{ID: store.NewID(), Name: "build", Detail: what}
		if err := p.Journal.Append(ctx, shown); err != nil && ctx.Err() == nil {
			p.Log.Error("cannot show the wait for a build", "err", err)
		}
		return func(failure string) {
			ended := event.ToolEnded{ID: shown.ID, Failed: failure != ""}
			if ended.Failed {
				// The cause may name the server's paths and hosts.
				ended.Output = "The build failed. `parley environments` has its log."
			}
			p.Journal.Queue(ended)
		}
	}
}
