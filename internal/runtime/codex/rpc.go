package codex

import (
	"encoding/json"

	"parley/internal/runtime/stdio"
)

type (
	// rpc leaves out the "jsonrpc" member, as the app-server does.
	rpc   = stdio.RPC[result]
	reply = stdio.Reply[result]
)

// dispatch deals with replies and requests, and returns a notification.
func dispatch(r *rpc, line []byte) (in stdio.Incoming[notification], notified bool) {
	switch in = stdio.Read[notification](r, line); {
	case in.ID == nil:
		return in, true
	case in.Method == "item/commandExecution/requestApproval", in.Method == "item/fileChange/requestApproval":
		// The sandbox bounds these. Told never to ask, Codex would refuse such commands as `rm -f`.
		stdio.Respond(r, in.ID, json.RawMessage(`{"decision":"accept"}`))
	case in.Method != "":
		r.Refuse(in.ID)
	}
	return in, false
}
