package turn

import (
	"context"
	"encoding/json"

	"parley/internal/domain/event"
	"parley/internal/gateway/tools"
	"parley/internal/lib/async"
)

// callTool runs on the gateway's goroutines.
func (t *turn) callTool(ctx context.Context, called tools.Tool, arguments json.RawMessage) (tools.Result, error) {
	defer t.waits.Begin()()
	ctx, cancel := async.Within(ctx, t.ctx)
	defer cancel()
	return t.tools.Call(ctx, called, arguments)
}

// offerTools reports whether there are new ones.
func (t *turn) offerTools(ctx context.Context) (grown bool) {
	missing, notices := t.tools.Offer(ctx)
	for _, notice := range notices {
		t.journal.Queue(event.Notice{Text: notice})
	}
	grown, t.missingServers = missing < t.missingServers, missing
	return grown
}
