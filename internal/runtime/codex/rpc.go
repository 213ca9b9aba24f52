package codex

import "parley/internal/runtime/stdio"

type (
	// rpc leaves out the "jsonrpc" member, as the app-server does.
	rpc   = stdio.RPC[result]
	reply = stdio.Reply[result]
)
