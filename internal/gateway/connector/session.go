package connector

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// session is a connection to a server.
type session struct {
	*mcp.ClientSession
	// broken is set once the next call needs a new session, and refused if the credential was the cause.
	broken, refused atomic.Bool
	// hangUp ends the requests under way, or the program.
	hangUp  func()
	waiting sync.WaitGroup
	users   atomic.Int32
}

// release closes the session after its last user, so that one call's failure does not end the others.
func (s *session) release() {
	if s != nil && s.users.Add(-1) == 0 {
		s.close()
	}
}

// unheardKey leads to a flag that is set if the server had forgotten the session when a call was sent,
// and so did not look at the call.
type unheardKey struct{}

var client = &mcp.Implementation{Name: "parley", Version: "1"}

func (l *Link) connect(ctx context.Context) (_ *session, err error) {
	s := &session{hangUp: func() {}}
	var transport mcp.Transport
	if l.URL != "" {
		transport = l.overHTTP(s)
	} else if transport, err = l.overPipes(ctx, s); err != nil {
		s.hangUp()
		return nil, err
	}
	defer context.AfterFunc(ctx, s.hangUp)()
	options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}}
	s.ClientSession, err = mcp.NewClient(client, options).Connect(ctx, transport, nil)
	if err != nil {
		s.hangUp()
		return nil, s.failed(err)
	}
	s.waiting.Go(func() {
		_ = s.Wait() // the next call has the cause, if it fails again
		s.broken.Store(true)
	})
	return s, nil
}

// failed gives the session up, unless the server itself turned the request down.
func (s *session) failed(err error) error {
	if s.refused.Load() {
		err = ErrRefused
	}
	if rejection, ok := errors.AsType[*jsonrpc.Error](err); ok && rejection.Code == jsonrpc.CodeInvalidParams {
		return Rejection(rejection.Message)
	}
	s.broken.Store(true)
	return err
}

// Rejection is a server's own word on a call's arguments.
type Rejection string

func (r Rejection) Error() string { return string(r) }

func (s *session) close() {
	if s == nil {
		return
	}
	// The server gets a moment to hear that the session is over.
	deadline := time.AfterFunc(time.Second, s.hangUp)
	s.Close()
	deadline.Stop()
	s.hangUp()
	s.waiting.Wait()
}
