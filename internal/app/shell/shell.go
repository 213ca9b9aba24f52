// Package shell serves a terminal over a WebSocket, for the console and the API. Package resource has the messages.
package shell

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/visit"
	"parley/internal/workspace/sandbox"
)

const (
	// checkEvery is how often the client is pinged, and its access checked. It has answerWithin to answer.
	checkEvery   = 15 * time.Second
	answerWithin = 30 * time.Second
	// maxIdle is how long a terminal stays open with no key and no output.
	maxIdle = 30 * time.Minute
	// maxSide is the most rows or columns.
	maxSide = 1000
	// maxWaitingKeys is how many messages of keys are kept for a program that does not read them yet.
	maxWaitingKeys = 256

	errIdle     visit.Reason = "the terminal was idle for 30 minutes"
	errNoAccess visit.Reason = "you no longer have access to this terminal"
	errGarbled  visit.Reason = "the client sent a message that is not valid"
)

// Request is someone's request for a terminal.
type Request struct {
	Ops          *ops.Service
	Conversation chat.ConversationID
	// Caller says who is asking. It is asked again while the terminal is open.
	Caller func(context.Context) (ops.Caller, error)
	// Origin is where the pages are that may open a terminal, besides those of the request's own host. It may be empty.
	Origin string
	Log    *slog.Logger
}

// Serve returns once the terminal has ended. If it fails, it has written nothing. The query has the first size.
func (q Request) Serve(w http.ResponseWriter, r *http.Request) error {
	by, err := q.Caller(r.Context())
	if err != nil {
		return err
	}
	if err := q.Ops.Visits.LocateTerminal(r.Context(), by, q.Conversation); err != nil {
		return err
	}
	options := &websocket.AcceptOptions{}
	if q.Origin != "" {
		options.OriginPatterns = []string{q.Origin}
	}
	conn, err := websocket.Accept(w, r, options)
	if err != nil {
		// Accept has answered with the cause.
		return nil
	}
	defer conn.CloseNow() //nolint:errcheck // it is closed already after a good end
	conn.SetReadLimit(resource.MaxTerminalMessage)

	s := &session{
		Request: q, conn: conn,
		keys: make(chan []byte, maxWaitingKeys), sizes: make(chan sandbox.Size, 1), shown: make(chan struct{}, 1),
	}
	size := sandbox.Size{Rows: side(r.URL.Query().Get("rows"), 24), Columns: side(r.URL.Query().Get("columns"), 80)}
	s.run(context.WithoutCancel(r.Context()), by, size)
	return nil
}

func side(text string, usual uint16) uint16 {
	if n, err := strconv.ParseUint(text, 10, 16); err == nil && n > 0 {
		return min(uint16(n), maxSide)
	}
	return usual
}

// session is one connection.
type session struct {
	Request
	conn *websocket.Conn

	keys chan []byte
	// sizes holds the newest size that has not been applied.
	sizes chan sandbox.Size
	// ahead counts the bytes that the client has not shown yet. shown is ready when that has fallen.
	ahead atomic.Int64
	shown chan struct{}
	// activeAt is the time of the last key or output.
	activeAt atomic.Pointer[time.Time]
}

func (s *session) run(base context.Context, by ops.Caller, size sandbox.Size) {
	// A read or a write whose context ends closes the connection, so those that must not are given base.
	ctx, end := context.WithCancelCause(base)
	var running sync.WaitGroup
	beside := func(task func() error) {
		running.Go(func() { end(panics.Catch(task)) })
	}
	s.activeAt.Store(new(time.Now()))
	beside(func() error { return s.receive(base, ctx.Done()) })
	beside(func() error { return s.watch(ctx) })

	last := s.attach(ctx, by, size, &running)
	end(visit.ErrLeft)
	saying, cancel := context.WithTimeout(base, answerWithin)
	defer cancel()
	// Both fail if the client has gone.
	_ = wsjson.Write(saying, s.conn, last)
	_ = s.conn.Close(websocket.StatusNormalClosure, "")
	running.Wait()
}

// attach runs the shell until it or ctx ends, and says why that was.
func (s *session) attach(
	ctx context.Context, by ops.Caller, size sandbox.Size, running *sync.WaitGroup,
) resource.TerminalEnd {
	t, err := s.Ops.Visits.OpenTerminal(ctx, by, s.Conversation, size)
	if err != nil {
		return s.explain(err)
	}
	defer t.Visit.Close()
	defer context.AfterFunc(ctx, t.Visit.Close)()
	open := t.Visit.Context()
	running.Go(func() { s.typeKeys(open, t.Shell) })
	running.Go(func() { s.resize(open, t.Shell) })

	if err := s.sendOutput(open, t.Masker.Stream(open, t.Shell)); err != nil {
		return s.explain(visit.ErrLeft)
	}
	err = t.Shell.Wait()
	for _, cut := range []context.Context{ctx, open} {
		if cut.Err() != nil {
			return s.explain(context.Cause(cut))
		}
	}
	if status, exited := errors.AsType[sandbox.ExitStatus](err); exited || err == nil {
		return resource.TerminalEnd{Status: int(status)}
	}
	return s.explain(err)
}

func (s *session) explain(err error) resource.TerminalEnd {
	if refusal, ok := errors.AsType[*ops.Refusal](err); ok {
		return resource.TerminalEnd{Status: 1, Say: refusal.Say}
	}
	if reason, ok := errors.AsType[visit.Reason](err); ok {
		return resource.TerminalEnd{Status: 1, Say: string(reason)}
	}
	s.Log.Error("a terminal failed", "conversation", s.Conversation, "err", err)
	return resource.TerminalEnd{Status: 1, Say: "the terminal failed; the server's log has the cause"}
}

// sendOutput returns nil at the end of the output, or of the visit.
func (s *session) sendOutput(open context.Context, output io.Reader) error {
	buffer := make([]byte, resource.MaxTerminalMessage)
	for {
		for s.ahead.Load() >= resource.TerminalWindow {
			select {
			case <-s.shown:
			case <-open.Done():
				return nil
			}
		}
		n, err := output.Read(buffer)
		if err != nil {
			return nil
		}
		s.activeAt.Store(new(time.Now()))
		s.ahead.Add(int64(n))
		writing, cancel := context.WithTimeout(context.WithoutCancel(open), answerWithin)
		err = s.conn.Write(writing, websocket.MessageBinary, buffer[:n])
		cancel()
		if err != nil {
			return err
		}
	}
}

// receive reads until the connection ends.
func (s *session) receive(ctx context.Context, ended <-chan struct{}) error {
	for {
		kind, data, err := s.conn.Read(ctx)
		if err != nil {
			return visit.ErrLeft
		}
		if kind == websocket.MessageText {
			if err := s.control(data); err != nil {
				return err
			}
			continue
		}
		s.activeAt.Store(new(time.Now()))
		select {
		case s.keys <- data:
		case <-ended:
		}
	}
}

func (s *session) control(data []byte) error {
	var said resource.TerminalControl
	if json.Unmarshal(data, &said) != nil || said.Shown < 0 {
		return errGarbled
	}
	s.ahead.Add(-int64(said.Shown))
	async.Notify(s.shown)
	if said.Rows > 0 && said.Columns > 0 {
		select {
		case <-s.sizes:
		default:
		}
		s.sizes <- sandbox.Size{Rows: min(said.Rows, maxSide), Columns: min(said.Columns, maxSide)}
	}
	return nil
}

// typeKeys may block on a program that does not read, so it has a goroutine of its own.
func (s *session) typeKeys(open context.Context, shell sandbox.Terminal) {
	for {
		select {
		case keys := <-s.keys:
			_, _ = shell.Write(keys) // it fails once the shell has ended
		case <-open.Done():
			return
		}
	}
}

func (s *session) resize(open context.Context, shell sandbox.Terminal) {
	for {
		select {
		case size := <-s.sizes:
			_ = shell.Resize(size) // it fails once the shell has ended
		case <-open.Done():
			return
		}
	}
}

// watch returns when the client is lost, idle, or no longer allowed.
func (s *session) watch(ctx context.Context) error {
	for {
		select {
		case <-time.After(checkEvery):
		case <-ctx.Done():
			return nil
		}
		if time.Since(*s.activeAt.Load()) >= maxIdle {
			return errIdle
		}
		if err := s.checkAccess(ctx); err != nil {
			return err
		}
		pinging, cancel := context.WithTimeout(ctx, answerWithin)
		err := s.conn.Ping(pinging)
		cancel()
		if err != nil {
			return visit.ErrLeft
		}
	}
}

func (s *session) checkAccess(ctx context.Context) error {
	by, err := s.Caller(ctx)
	if err == nil {
		err = s.Ops.Visits.MayUseTerminal(ctx, by, s.Conversation)
	}
	if _, refused := errors.AsType[*ops.Refusal](err); refused {
		return errNoAccess
	}
	return err
}
