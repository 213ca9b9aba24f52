// Package rescue gets a prompt answered in spite of failures, such as a provider that is down or refuses the history.
package rescue

import (
	"context"
	"errors"
	"log/slog"

	"parley/internal/domain/fault"
	"parley/internal/pipeline/turn/compose"
	"parley/internal/pipeline/turn/ending"
	"parley/internal/pipeline/turn/follow"
	"parley/internal/pipeline/turn/journal"
	"parley/internal/pipeline/turn/meter"
	"parley/internal/pipeline/turn/outage"
	"parley/internal/pipeline/turn/session"
	"parley/internal/pipeline/turn/steer"
	"parley/internal/runtime"
)

// Pursuer sees one turn's prompts through, on the turn's goroutine.
type Pursuer struct {
	Follower  *follow.Follower
	Restarter *Restarter
	Session   *session.Session
	Memory    *session.Memory
	Steering  *steer.Steering
	Router    *outage.Router
	Meter     *meter.Meter
	Journal   *journal.Journal
	Log       *slog.Logger
}

// Pursue gives the agent a prompt, and has it go on after each failure that can be remedied.
func (p *Pursuer) Pursue(ctx context.Context, draft *compose.Draft, next runtime.Prompt) ending.Outcome {
	defer p.Router.EndWait()
	rescue := &rescue{Pursuer: p, draft: draft}
	rescue.begin(next)
	for {
		result := rescue.watch(func() ending.Outcome { return p.Follower.Ask(ctx, draft, next) })
		if result.Ending.Cause == fault.None || ctx.Err() != nil {
			return rescue.end(ctx, result)
		}
		var err error
		next, err = p.outlast(ctx, draft, result.Ending.Cause)
		if errors.Is(err, errNoRemedy) {
			next, err = rescue.treat(ctx, result)
		}
		if errors.Is(err, errNoRemedy) {
			return rescue.end(ctx, result)
		}
		if err != nil {
			// The sandbox may be left without a program.
			p.Session.Stop(ctx)
			return rescue.end(ctx, ending.FailureUnlessCut(ctx, ending.NoStart, err))
		}
	}
}

// outlast is the remedy for a program that a provider's failure has stopped, while the turn still has a provider to
// try. It fails with errNoRemedy otherwise.
func (p *Pursuer) outlast(ctx context.Context, draft *compose.Draft, cause fault.Cause) (runtime.Prompt, error) {
	if p.Router.TakeRestart() {
		return p.Restarter.restart(ctx, draft)
	}
	if !p.Router.GoOn(cause) {
		return runtime.Prompt{}, errNoRemedy
	}
	if !p.Session.Running() || !p.Session.Remembers() {
		return p.Restarter.restart(ctx, draft)
	}
	return p.Restarter.goOn(ctx)
}
