package claude

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
)

// causes are by the names that the program gives its failures: a result's api_error or terminal_reason, or the error of
// the message that words it.
var causes = map[string]fault.Cause{
	"prompt_too_long":            fault.ContextFull,
	"blocking_limit":             fault.ContextFull,
	"rapid_refill_breaker":       fault.ContextFull,
	"request_too_large":          fault.TooLarge,
	"image_error":                fault.BadMedia,
	"pdf_too_large":              fault.BadMedia,
	"pdf_invalid":                fault.BadMedia,
	"pdf_password_protected":     fault.BadMedia,
	"many_image_dimension_limit": fault.BadMedia,
	"tool_history_mismatch":      fault.BadHistory,
	"usage_limit_reached":        fault.NoCredit,
	"max_output_tokens":          fault.Cut,
	"billing_error":              fault.NoCredit,
	"model_not_found":            fault.UnknownModel,
}

// outcome reads a result. Its subtype says "success" for a failed call too.
func (t *turn) outcome(l line) runtime.Done {
	if strings.HasPrefix(l.Reason, "aborted") {
		return runtime.Done{Interrupted: true}
	}
	cause := fault.OfStop(l.StopReason)
	if l.IsError {
		cause = cmp.Or(cause, causes[l.APIError], causes[l.Reason], causes[t.errorName], t.causeInWords(l))
	}
	if cause == fault.None {
		return runtime.Done{}
	}
	err := fmt.Errorf("%s: %s%s", l.Reason, l.Result, strings.Join(l.Errors, "; "))
	return runtime.Done{Failure: &runtime.Failure{Cause: cause, Err: err}}
}

// causeInWords sorts a failure for which the program has no exact name.
func (t *turn) causeInWords(l line) fault.Cause {
	switch {
	case l.Status == http.StatusTooManyRequests && strings.Contains(l.Result, "You've hit your"):
		// A plan's allowance is used up.
		return fault.NoCredit
	case l.Status != 0:
		return fault.Of(l.Status, l.Result)
	case t.errorName == "authentication_failed":
		return fault.BadKey
	case l.Reason != "api_error":
		return fault.Unknown
	}
	if cause := fault.Of(0, l.Result); cause != fault.Unknown {
		return cause
	}
	// The provider was not reached, or its answer broke off.
	return fault.Down
}
