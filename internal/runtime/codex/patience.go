package codex

import (
	"fmt"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
)

// patienceSettings are the provider's lines that set how long the program waits. The program says nothing of the
// retries of a request, so it gets only one. After those of a stream the turn itself tells it to go on.
func patienceSettings(spec runtime.Spec) string {
	const retries = "\nrequest_max_retries = 1"
	if spec.Plan {
		return retries
	}
	// The gateway ends a silent stream, and so knows of it.
	return fmt.Sprintf("%s\nstream_idle_timeout_ms = %d", retries, runtime.CallTimeout.Milliseconds())
}

// failCall takes the news that a model call has failed. Whoever makes the call again gets its words anew.
func (t *turn) failCall(n notification) {
	cause := n.Error.sorted().Cause
	if t.writing != "" && (n.WillRetry || cause.Passes()) {
		t.retract(1)
	}
	if !n.WillRetry {
		return
	}
	if cause == fault.Unknown {
		// A stream that broke off has no status.
		cause = fault.Down
	}
	t.emit(runtime.Retrying{Cause: cause})
}
