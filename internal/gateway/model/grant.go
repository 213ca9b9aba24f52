// Package model is the part of a sandbox's gateway that leads to the model provider. It swaps a placeholder token for
// the payer's credential, and screens and meters each call.
//
// A Login has three parts: a Protocol (the wire format), an Endpoint (where calls go) and a SignIn (how a call is
// authenticated). NewLogin puts them together.
package model

import (
	"context"
	"encoding/json"

	"parley/internal/domain/event"
	"parley/internal/domain/fault"
)

// Grant lets one turn call the model. Its callbacks may run concurrently.
type Grant struct {
	Login Login
	// Router picks the login for each attempt at a call. Its logins have the same mode as Login. With nil, a call is
	// sent once.
	Router Router
	// Admit is asked before each inference call goes out. An error refuses the call in a way that
	// runtimes do not retry, with the error's text as the reason.
	Admit func(ctx context.Context) error
	// Meter is told once of each admitted call, however it ended. For a call that completes, that is
	// before the caller can read the end of the response.
	Meter func(Call)
	// Search is asked before a call that can search the web goes out, and refuses it as Admit does. Where the call
	// is a search and nothing else, commands says what for. With nil, no call may search.
	Search func(ctx context.Context, commands json.RawMessage) error
}

// Service is how fast the provider served a call.
type Service string

// The services that have prices of their own.
const (
	Standard  Service = ""
	Fast      Service = "fast"
	Ultrafast Service = "ultrafast"
	Flex      Service = "flex"
)

// Terms are what a call's price depends on, besides its model and its tokens.
type Terms struct {
	Service Service
	// HourWrites is how many of the tokens that were written to the cache stay there for an hour.
	HourWrites int64
	// Regional is true when the call was kept within one area: a cloud's region, or at Anthropic the United States.
	Regional bool
	// Searches counts the web searches that the provider ran.
	Searches int64
}

// Call is what one inference call used.
type Call struct {
	// Provider had the last attempt. It is empty without a Router.
	Provider Provider
	// Unserved is true if the provider's failure left the caller with no answer, or only with part of one.
	Unserved bool
	// BrokenOff is true if the model had written some of an unserved answer, for which its provider may bill.
	BrokenOff bool
	// Model is the one that the provider says answered, else the one asked for.
	Model string
	// Status is the provider's HTTP status. Where it gave none, Err says why, for the log.
	Status int
	Err    error
	// Cause is why the call failed, or why its answer is not whole.
	Cause  fault.Cause
	Tokens event.Tokens
	Terms  Terms
	// Unreported is a guess at what a call used beyond Tokens, if it was cut before the provider said.
	Unreported event.Tokens
	// Allowances are the provider's usage windows, where it reports any.
	Allowances []event.Allowance
}
