package acp

import (
	"cmp"
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"parley/internal/runtime"
	"parley/internal/runtime/stdio"
)

// permit passes a request for permission on, if it is for a built-in tool. The gateway judges calls of other tools.
func (s *session) permit(id, params json.RawMessage) {
	var request sdk.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		s.respond(id, sdk.NewRequestPermissionOutcomeCancelled())
		return
	}
	options := request.Options
	answer := func(refusal error) { s.respond(id, outcome(options, refusal)) }
	if s.turn == nil || s.turn.cancelled {
		answer(runtime.ErrIdle)
		return
	}

	asked := request.ToolCall
	known := valueOf(s.turn.tools[asked.ToolCallId])
	tool := cmp.Or(builtInTools[valueOf(asked.Kind.Ptr())], known.builtIn)
	if tool == "" {
		answer(nil)
		return
	}
	arguments := valueOf(asked.RawInput.Ptr())
	if len(gjson.ParseBytes(arguments).Map()) == 0 {
		arguments, _ = json.Marshal(map[string]string{"on": cmp.Or(known.Detail, valueOf(asked.Title.Ptr()))})
	}
	s.Emit(runtime.PermissionRequest{Tool: tool, Arguments: arguments, Answer: answer})
}

func (s *session) respond(id json.RawMessage, chosen sdk.RequestPermissionOutcome) {
	stdio.Respond(&s.rpc, id, sdk.RequestPermissionResponse{Outcome: chosen})
}

// outcome picks the option that allows or rejects this one call. It never picks one that lasts.
func outcome(options []sdk.PermissionOption, refusal error) sdk.RequestPermissionOutcome {
	wanted := sdk.PermissionOptionKindAllowOnce
	if refusal != nil {
		wanted = sdk.PermissionOptionKindRejectOnce
	}
	chosen := sdk.NewRequestPermissionOutcomeCancelled()
	for _, option := range options {
		if option.Kind == wanted {
			chosen = sdk.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return chosen
}
