package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
)

type failure struct {
	Message string
	// Info is a name, or an object whose one member may hold a status.
	Info json.RawMessage `json:"codexErrorInfo"`
}

var causes = map[string]fault.Cause{
	"unauthorized":                   fault.BadKey,
	"usageLimitExceeded":             fault.NoCredit,
	"apiKeySpendLimitExceeded":       fault.NoCredit,
	"projectSpendLimitExceeded":      fault.NoCredit,
	"organizationSpendLimitExceeded": fault.NoCredit,
	"rateLimitExceeded":              fault.RateLimited,
	"internalServerError":            fault.Down,
	"serverOverloaded":               fault.Down,
	"flexUnavailable":                fault.Down,
	"policyCapacityUnavailable":      fault.Down,
	"modelNotFound":                  fault.UnknownModel,
	"contextWindowExceeded":          fault.ContextFull,
	"cyberPolicy":                    fault.Declined,
	"bioPolicy":                      fault.Declined,
	"misalignmentPolicyViolation":    fault.Declined,
	"inferenceHookDenied":            fault.Declined,
}

func (f failure) sorted() *runtime.Failure {
	return &runtime.Failure{Cause: f.cause(), Err: errors.New(f.Message)}
}

func (f failure) cause() fault.Cause {
	info := gjson.ParseBytes(f.Info)
	_, reason, incomplete := strings.Cut(f.Message, "Incomplete response returned, reason: ")
	switch {
	case incomplete:
		return cmp.Or(fault.OfStop(reason), fault.Cut)
	case causes[info.Str] != fault.None:
		return causes[info.Str]
	case info.IsObject():
		status := info.Get("*.httpStatusCode").Int()
		if status == 0 {
			return fault.Down
		}
		return fault.Of(int(status), f.Message)
	case strings.HasPrefix(f.Message, "Invalid image"):
		return fault.BadMedia
	case info.Str == "badRequest", json.Valid([]byte(f.Message)):
		// A 400 comes with no status, and with the provider's own body as its message.
		return fault.Of(http.StatusBadRequest, f.Message)
	case f.Message == "":
		return fault.Unknown
	default:
		return fault.Of(0, f.Message)
	}
}

// failIfRefused takes the reply to a request that starts a turn.
func (s *session) failIfRefused(r reply) {
	if r.Error != nil {
		s.finish(runtime.Done{Failure: failure{Message: r.Error.Message}.sorted()})
	}
}
