package stdio

import (
	"context"
	"encoding/json"
	"fmt"
)

// RPC is JSON-RPC over a Program. R holds the fields of every result that the adapter reads.
// Unless a function says otherwise, its caller holds the lock.
type RPC[R any] struct {
	*Program
	// Version is the "jsonrpc" member, or empty to leave that out.
	Version string

	lastID  int
	waiting map[string]func(Reply[R])
}

type outgoing[P, R any] struct {
	Version string          `json:"jsonrpc,omitempty"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  P               `json:"params,omitzero"`
	Result  R               `json:"result,omitzero"`
	Error   *RPCError       `json:"error,omitempty"`
}

type nothing struct{}

// Incoming is a request, or with no ID a notification.
type Incoming[P any] struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params P               `json:"params"`
}

// Reply answers one of our requests.
type Reply[R any] struct {
	Result R         `json:"result"`
	Error  *RPCError `json:"error"`
}

// RPCError is the program's refusal of a request.
type RPCError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (e *RPCError) Error() string { return e.Message }

// Request sends a request. then takes the reply, in order with the notifications.
func Request[P, R any](r *RPC[R], method string, params P, then func(Reply[R])) {
	r.lastID++
	if r.waiting == nil {
		r.waiting = map[string]func(Reply[R]){}
	}
	id := fmt.Sprint(r.lastID)
	r.waiting[id] = then
	Send(r.Program, outgoing[P, nothing]{Version: r.Version, ID: []byte(id), Method: method, Params: params})
}

// Call makes a request and waits. The caller does not hold the lock.
func Call[P, R any](ctx context.Context, r *RPC[R], method string, params P) (result R, err error) {
	replies := make(chan Reply[R], 1)
	func() {
		r.Lock()
		defer r.Unlock()
		Request(r, method, params, func(got Reply[R]) { replies <- got })
	}()
	got, err := Await(ctx, r.Program, replies)
	if got.Error != nil {
		err = got.Error
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", method, err)
	}
	return got.Result, nil
}

// Notify sends a notification. It needs no lock.
func Notify[P, R any](r *RPC[R], method string, params P) {
	Send(r.Program, outgoing[P, nothing]{Version: r.Version, Method: method, Params: params})
}

// Respond answers one of the program's requests.
func Respond[T, R any](r *RPC[R], id json.RawMessage, result T) {
	Send(r.Program, outgoing[nothing, T]{Version: r.Version, ID: id, Result: result})
}

// Refuse answers a request that the adapter does not know, which would otherwise wait for ever.
func (r *RPC[R]) Refuse(id json.RawMessage) {
	const methodNotFound = -32601
	refusal := &RPCError{Code: methodNotFound, Message: "Parley does not take this request."}
	Send(r.Program, outgoing[nothing, nothing]{Version: r.Version, ID: id, Error: refusal})
}

// Read passes a reply on, and returns anything else. For a reply, Method is empty.
func Read[P, R any](r *RPC[R], line []byte) Incoming[P] {
	var m struct {
		Incoming[P]
		Reply[R]
	}
	// Other versions add messages and change fields. What does not fit is left empty.
	_ = json.Unmarshal(line, &m)
	if then := r.waiting[string(m.ID)]; m.Method == "" && then != nil {
		delete(r.waiting, string(m.ID))
		then(m.Reply)
	}
	return m.Incoming
}
