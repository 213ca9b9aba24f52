package ops

import (
	"fmt"
	"net/http"
)

// Fault sorts refusals.
type Fault int

const (
	// Invalid means that the request itself is wrong.
	Invalid Fault = iota
	// NotFound means that the request names nothing that exists.
	NotFound
	// Unauthorized means that the caller is not known.
	Unauthorized
	// Forbidden means that the caller may not do this.
	Forbidden
	// Conflict means that the request does not suit what it is aimed at.
	Conflict
	// Unavailable means that a surface or a store is down.
	Unavailable
	// Broken means that Parley itself failed.
	Broken
)

var statuses = map[Fault]int{
	Invalid:      http.StatusUnprocessableEntity,
	NotFound:     http.StatusNotFound,
	Unauthorized: http.StatusUnauthorized,
	Forbidden:    http.StatusForbidden,
	Unavailable:  http.StatusBadGateway,
	Conflict:     http.StatusConflict,
	Broken:       http.StatusInternalServerError,
}

// Refusal is an error that is meant for the caller. Any other is for the log.
type Refusal struct {
	Fault Fault
	Say   string
	// Fields says what is wrong with each field of a form, if a form is the cause.
	Fields map[string]string
}

func (r *Refusal) Error() string { return r.Say }

// Status is the refusal's HTTP status.
func (r *Refusal) Status() int { return statuses[r.Fault] }

func refuse(fault Fault, format string, args ...any) error {
	return &Refusal{Fault: fault, Say: fmt.Sprintf(format, args...)}
}
