package claude

import (
	"cmp"
	"fmt"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
)

// patienceEnv sets how long the program waits for a provider.
func patienceEnv(spec runtime.Spec) []string {
	// After these the turn itself tells the program to go on.
	const retries = "CLAUDE_CODE_MAX_RETRIES=6"
	if spec.Plan {
		patience := runtime.Patience.Milliseconds()
		return []string{
			retries,
			// Without the watchdog it gives up after three 529s, or on a long retry-after.
			"CLAUDE_CODE_RETRY_WATCHDOG=1",
			fmt.Sprint("CLAUDE_CODE_RETRY_WATCHDOG_MAX_WAIT_MS=", patience),
			// The watchdog would otherwise wait for hours for a used-up plan.
			fmt.Sprint("CLAUDE_CODE_RETRY_WATCHDOG_MAX_USAGE_LIMIT_WAIT_MS=", patience),
		}
	}
	// The gateway holds a call while it waits. By default the program hangs up after five minutes.
	timeout := runtime.CallTimeout.Milliseconds()
	return []string{
		retries,
		fmt.Sprint("API_TIMEOUT_MS=", timeout),
		fmt.Sprint("CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS=", timeout),
		"API_FORCE_IDLE_TIMEOUT=0",
	}
}

// retryCauses are by the program's names for failures. Any other that it retries is the provider's.
var retryCauses = map[string]fault.Cause{
	"rate_limit":            fault.RateLimited,
	"authentication_failed": fault.BadKey,
	"billing_error":         fault.NoCredit,
	"invalid_request":       fault.BadRequest,
}

// retry takes the news that a model call has failed, and will be made again.
func (t *turn) retry(l line) {
	if l.Parent == "" {
		t.dropCall()
	}
	t.emit(runtime.Retrying{Cause: cmp.Or(retryCauses[l.Error], fault.Down)})
}

// dropCall forgets the agent's model call that has failed, with what it wrote.
func (t *turn) dropCall() {
	t.retract()
	t.call = nil
}
