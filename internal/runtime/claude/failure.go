package claude

import (
	"fmt"
	"strings"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
)

// outcome reads a result. Its subtype says "success" for a failed call too.
func (t *turn) outcome(l line) runtime.Done {
	switch {
	case strings.HasPrefix(l.Reason, "aborted"):
		return runtime.Done{Interrupted: true}
	case !l.IsError:
		return runtime.Done{}
	}
	f := &runtime.Failure{Cause: fault.Unknown}
	f.Err = fmt.Errorf("%s: %s%s", l.Reason, l.Result, strings.Join(l.Errors, "; "))
	if t.signedOut {
		f.Cause = fault.BadKey
	} else if l.Reason == "api_error" || l.Status != 0 {
		f.Cause = fault.Of(l.Status, l.Result)
	}
	return runtime.Done{Failure: f}
}
