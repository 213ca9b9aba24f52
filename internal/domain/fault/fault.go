// Package fault sorts the ways in which a model call fails. The gateway and the runtimes read a provider's errors
// through it, so that both come to the same cause.
package fault

import "slices"

// Cause sorts failures by what can be done about them.
type Cause string

// The causes. None is the zero value.
const (
	None Cause = ""
	// Down means that the provider failed, is overloaded or could not be reached.
	Down Cause = "down"
	// RateLimited means that the login has made too many calls for the moment.
	RateLimited Cause = "rate_limited"
	// NoCredit means that the login's credit, quota or allowance is used up.
	NoCredit Cause = "no_credit"
	// BadKey means that the provider does not know the credential.
	BadKey Cause = "bad_key"
	// Forbidden means that the credential is known, and may not make this call.
	Forbidden Cause = "forbidden"
	// UnknownModel means that the provider has no such model for this login.
	UnknownModel Cause = "unknown_model"
	// TooLarge means that the request has too many bytes.
	TooLarge Cause = "too_large"
	// ContextFull means that the request has too many tokens.
	ContextFull Cause = "context_full"
	// BadHistory means that the provider refuses an earlier item, such as reasoning or a tool call.
	BadHistory Cause = "bad_history"
	// BadMedia means that the provider cannot take a picture or a document.
	BadMedia Cause = "bad_media"
	// BadRequest is any other refusal of the call itself.
	BadRequest Cause = "bad_request"
	// Declined means that the model or its safeguards would not answer.
	Declined Cause = "declined"
	// Cut means that the answer ended at the limit of its length.
	Cut Cause = "cut"
	// Exited means that the agent's program ended during the turn.
	Exited Cause = "exited"
	// Unknown is any other failure.
	Unknown Cause = "unknown"
)

// Passes reports whether the same call may work later.
func (c Cause) Passes() bool { return c == Down || c == RateLimited }

// OfRequest reports whether the provider may have refused the call for what it held.
func (c Cause) OfRequest() bool {
	return slices.Contains([]Cause{TooLarge, ContextFull, BadHistory, BadMedia, BadRequest, Declined}, c)
}

// Agree gives the cause of a failed turn from the program's word and that of the last call that the gateway saw. Only
// the program knows which call was the turn's own, and not a subagent's, so its word counts unless it is vague.
func Agree(program, gateway Cause) Cause {
	vague := program == Unknown || program == BadRequest && !gateway.Passes()
	if vague && gateway != None && gateway != Unknown {
		return gateway
	}
	return program
}
