package prepare

import (
	"context"
	"fmt"

	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/workspace/environment"
)

// shownLog is how much of the end of a service's log the thread is shown.
const shownLog = 600

// Services starts those of a plan's services that are not running, and waits until they are ready.
func (p *Preparer) Services(ctx context.Context, plan environment.Plan) error {
	for _, failure := range p.Workspace.Worker().Services.Ensure(ctx, plan.Recipe.Services) {
		if ctx.Err() != nil {
			break
		}
		log := p.Journal.Masker().Mask(failure.Log)
		p.tellAgent("A service has failed, as above.", fmt.Sprintf("%s %s\n%s", failure.Name, failure.Cause, log))
		if failure.Repeated {
			continue
		}
		said := p.Journal.Masker().Mask(fmt.Sprintf("The service %s %s.", failure.Name, failure.Cause))
		if log != "" {
			said += " Its log ends with: " + chat.ClipStart(log, shownLog)
		}
		p.Journal.Queue(event.Notice{Text: said})
	}
	return ctx.Err()
}
