package codex

import (
	"cmp"
	"encoding/json"
	"errors"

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
	"rateLimitExceeded":              fault.RateLimited,
	"apiKeySpendLimitExceeded":       fault.NoCredit,
	"projectSpendLimitExceeded":      fault.NoCredit,
	"organizationSpendLimitExceeded": fault.NoCredit,
	"internalServerError":            fault.Down,
	"serverOverloaded":               fault.Down,
	"badRequest":                     fault.BadRequest,
	"modelNotFound":                  fault.UnknownModel,
	"contextWindowExceeded":          fault.ContextFull,
}

func (f failure) sorted() *runtime.Failure {
	info := gjson.ParseBytes(f.Info)
	cause := causes[info.Str]
	switch {
	case info.IsObject():
		cause = fault.Of(int(info.Get("*.httpStatusCode").Int()), f.Message)
	case json.Valid([]byte(f.Message)):
		// A 400 comes with no name, and with the provider's own body as its message.
		cause = cmp.Or(cause, fault.BadRequest)
	}
	return &runtime.Failure{Cause: cmp.Or(cause, fault.Unknown), Err: errors.New(f.Message)}
}
