package acp

import (
	"cmp"
	"encoding/json"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	"parley/internal/domain/fault"
	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// authRequired is the protocol's error code for a login that is missing or refused.
var authRequired = sdk.NewAuthRequired(nil).Code

// failureOf returns nil for a prompt that the agent worked on to its end.
func failureOf(reply stdio.Reply[json.RawMessage]) *runtime.Failure {
	if reply.Error != nil && reply.Error.Code == authRequired {
		return &runtime.Failure{Cause: fault.BadKey, Err: reply.Error}
	}
	if reply.Error != nil {
		return &runtime.Failure{Cause: fault.Unknown, Err: reply.Error}
	}
	var response sdk.PromptResponse
	if err := json.Unmarshal(reply.Result, &response); err != nil {
		return &runtime.Failure{Cause: fault.Unknown, Err: fmt.Errorf("read its reply: %w", err)}
	}
	if response.StopReason != sdk.StopReasonEndTurn {
		cause := cmp.Or(fault.OfStop(string(response.StopReason)), fault.Unknown)
		return &runtime.Failure{Cause: cause, Err: fmt.Errorf("it stopped for %q", response.StopReason)}
	}
	return nil
}
