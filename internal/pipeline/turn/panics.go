package turn

import (
	"context"
	"encoding/json"
	"errors"

	"parley/internal/gateway/tools"
	"parley/internal/lib/panics"
)

// workOrFail is work, except that a panic only fails this turn.
func (t *turn) workOrFail(ctx context.Context) (how ending, err error) {
	crash := panics.Run(func() { how, err = t.work(ctx) })
	if crash == nil {
		return how, err
	}
	// The worker may be half started, or in the middle of a prompt.
	t.end(endBroken)
	t.dismiss()
	return endBroken, crash
}

// crashed fails the turn after a panic in something that ran for it on another goroutine.
func (t *turn) crashed(err error) {
	t.log.Error("turn failed", "err", err)
	t.end(endBroken)
}

// guardTool is callTool for the MCP server, whose goroutines catch no panic.
func (t *turn) guardTool(ctx context.Context, tool tools.Tool, args json.RawMessage) (result tools.Result, err error) {
	if crash := panics.Run(func() { result, err = t.callTool(ctx, tool, args) }); crash != nil {
		t.crashed(crash)
		return tools.Result{}, errors.New(endBroken.Say)
	}
	return result, err
}
