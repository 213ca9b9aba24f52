package slack

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	slackapi "github.com/slack-go/slack"
	"github.com/tidwall/gjson"

	"parley/internal/surface"
)

// faults sorts Slack's error codes. Any other is a refusal.
var faults = map[string]surface.Fault{
	"internal_error": surface.Outage, "fatal_error": surface.Outage, "service_unavailable": surface.Outage,
	"request_timeout": surface.Outage, "team_added_to_org": surface.Outage, "org_login_required": surface.Outage,

	"ratelimited": surface.Throttled, "rate_limited": surface.Throttled, "message_limit_exceeded": surface.Throttled,

	"invalid_auth": surface.Unauthorized, "not_authed": surface.Unauthorized, "token_revoked": surface.Unauthorized,
	"token_expired": surface.Unauthorized, "account_inactive": surface.Unauthorized, "missing_scope": surface.Unauthorized,
	"not_allowed_token_type": surface.Unauthorized,

	"message_not_found": surface.Gone, "cant_update_message": surface.Gone, "edit_window_closed": surface.Gone,
}

// fault makes a *surface.Error of a failed call, and leaves nil alone.
func fault(method string, err error) error {
	if err == nil {
		return nil
	}
	if held := surface.NotSent(err); held != nil {
		return held
	}
	if sorted, ok := errors.AsType[*surface.Error](err); ok {
		return sorted
	}
	e := &surface.Error{Fault: faultOf(err), Err: fmt.Errorf("%s: %w", method, err)}
	if limited, ok := errors.AsType[*slackapi.RateLimitedError](err); ok {
		e.Fault = surface.Throttled
		e.RetryAfter = max(limited.RetryAfter, time.Second)
	}
	return e
}

// faultOf sorts a failure by its status or its code.
func faultOf(err error) surface.Fault {
	if status, ok := errors.AsType[slackapi.StatusCodeError](err); ok && status.Code == http.StatusTooManyRequests {
		return surface.Throttled
	}
	if known, ok := faults[code(err)]; ok {
		return known
	}
	if code(err) != "" {
		return surface.Refused
	}
	return surface.Outage
}

// reportsOutage reads the start of a response, since Slack reports some outages with the status 200.
func reportsOutage(start []byte) bool {
	kind, known := faults[gjson.GetBytes(start, "error").Str]
	return known && kind == surface.Outage
}

// code is Slack's name for an error, or "" if Slack gave none.
func code(err error) string {
	response, _ := errors.AsType[slackapi.SlackErrorResponse](err)
	return response.Err
}
