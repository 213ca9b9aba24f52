package codex

import (
	"context"
	"encoding/json"
	"fmt"

	"parley/internal/runtime/stdio"
)

// rpc is JSON-RPC as the app-server speaks it, without the "jsonrpc" member.
type rpc struct {
	*stdio.Program
	lastID  int
	waiting map[int]func(reply)
}

type outgoing[P any] struct {
	ID     int    `json:"id,omitempty"`
	Method string `json:"method"`
	Params P      `json:"params,omitzero"`
}

// incoming is a request if it has a method and an id, a notification with only a method, and else a reply.
type incoming struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params notification    `json:"params"`
	reply
}

type reply struct {
	Result result    `json:"result"`
	Error  *rpcError `json:"error"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *rpcError) Error() string { return e.Message }

// send makes a request. then runs in order with the notifications. The caller holds the lock.
func send[P any](r *rpc, method string, params P, then func(reply)) {
	r.lastID++
	r.waiting[r.lastID] = then
	stdio.Send(r.Program, outgoing[P]{r.lastID, method, params})
}

// call makes a request and waits. The caller does not hold the lock.
func call[P any](ctx context.Context, r *rpc, method string, params P) (result, error) {
	replies := make(chan reply, 1)
	r.Lock()
	send(r, method, params, func(got reply) { replies <- got })
	r.Unlock()
	got, err := stdio.Await(ctx, r.Program, replies)
	if got.Error != nil {
		err = got.Error
	}
	if err != nil {
		return result{}, fmt.Errorf("%s: %w", method, err)
	}
	return got.Result, nil
}

// dispatch deals with replies and requests, and returns a notification.
func (r *rpc) dispatch(line []byte) (in incoming, notified bool) {
	// Other versions add messages and change fields. What does not fit is left empty.
	_ = json.Unmarshal(line, &in)
	switch {
	case in.ID == nil:
		return in, true
	case in.Method == "item/commandExecution/requestApproval", in.Method == "item/fileChange/requestApproval":
		// The sandbox bounds these. Told never to ask, Codex would refuse such commands as `rm -f`.
		stdio.Send(r.Program, struct {
			ID     json.RawMessage `json:"id"`
			Result json.RawMessage `json:"result"`
		}{in.ID, json.RawMessage(`{"decision":"accept"}`)})
	case in.Method != "":
		// It would wait for ever.
		stdio.Send(r.Program, struct {
			ID    json.RawMessage `json:"id"`
			Error rpcError        `json:"error"`
		}{in.ID, rpcError{-32601, "Parley does not take this request."}})
	default:
		var id int
		if _ = json.Unmarshal(in.ID, &id); r.waiting[id] != nil {
			then := r.waiting[id]
			delete(r.waiting, id)
			then(in.reply)
		}
	}
	return in, false
}
