package turn

import (
	"fmt"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
	"parley/internal/pipeline/turnspec"
)

// agentFailure words a failure of the runtime or of its provider.
func agentFailure(spec turnspec.Spec, cause fault.Cause) Ending {
	return Ending{Ending: event.Failed, Say: explain(spec, cause), Cause: cause}
}

func explain(spec turnspec.Spec, cause fault.Cause) string {
	provider := spec.Agent.Provider
	switch cause {
	case fault.BadKey, fault.Forbidden:
		fix := "the owner must replace its key"
		if spec.Payer.Personal() {
			fix = fmt.Sprintf("send !connect %s to sign in again", spec.Payer.Name)
		}
		return fmt.Sprintf("This turn failed because the %s login was refused; %s.", provider, fix)
	case fault.RateLimited, fault.NoCredit:
		return fmt.Sprintf("This turn failed because the %s login is rate-limited or used up.", provider)
	case fault.Down:
		return fmt.Sprintf("This turn failed because the %s service is down or out of reach.", provider)
	case fault.BadRequest, fault.UnknownModel, fault.TooLarge, fault.ContextFull, fault.BadHistory:
		return fmt.Sprintf("This turn failed because the %s service refused the request.", provider)
	case fault.Exited:
		return "This turn failed because the agent quit unexpectedly."
	default:
		return "This turn failed because the agent ran into an error."
	}
}
