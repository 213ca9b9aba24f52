package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"parley/internal/lib/panics"
	"parley/internal/surface"
)

const (
	// A socket is pinged this often, and given up when a ping goes unanswered for as long.
	heartbeat = 10 * time.Second
	// overlapFor is how long a socket that Slack is retiring is still read once the next is open.
	overlapFor = 10 * time.Second
	// backlog is how many frames may wait to be stored. Reading on meanwhile lets pongs through.
	backlog = 1024
)

type frame struct {
	Type       string          `json:"type"`
	Envelope   string          `json:"envelope_id"`
	Payload    json.RawMessage `json:"payload"`
	Retry      int             `json:"retry_attempt"`
	Reason     string          `json:"reason"`
	Sockets    int             `json:"num_connections"`
	Connection struct {
		App string `json:"app_id"`
	} `json:"connection_info"`
}

type ack struct {
	Envelope string          `json:"envelope_id"`
	Payload  json.RawMessage `json:"payload,omitempty"`
}

// socket is one Socket Mode connection.
type socket struct {
	conn  *websocket.Conn
	hello frame
	// leaving gets the reason when Slack says that it will close the socket.
	leaving chan string
	// ctx ends with the socket, and has the cause.
	ctx context.Context
	end context.CancelCauseFunc
}

// runSocket keeps a socket open. When Slack retires a socket, the next is opened first, so there is no gap.
func (a *App) runSocket(ctx context.Context, r *receiver) error {
	var sockets sync.WaitGroup
	defer sockets.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var old *socket
	failures := 0
	for {
		began := time.Now()
		s, err := a.connect(ctx, r.self, old == nil)
		if old != nil && old.ctx.Err() != nil {
			r.listening(false)
		}
		if err == nil {
			r.listening(true)
			sockets.Go(func() { s.end(panics.Run(func() { s.serve(a, r) })) })
			if old != nil {
				sockets.Go(old.retire)
			}
			old = s
			err = s.wait()
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && !surface.Classify(err).Temporary():
			return err
		case err != nil:
			if old == nil || old.ctx.Err() != nil {
				r.listening(false)
			}
			a.Log.Warn("the connection to Slack is down and will be opened again", "err", err)
		}
		// Only a socket that lasted is replaced at once.
		if time.Since(began) > time.Minute {
			failures = 0
			continue
		}
		failures++
		select {
		case <-time.After(surface.Classify(err).Backoff(failures)):
		case <-ctx.Done():
			return nil
		}
	}
}

func (a *App) connect(ctx context.Context, self identity, first bool) (*socket, error) {
	address, err := a.socketAddress(ctx)
	if err != nil {
		return nil, err
	}
	dialling, cancel := context.WithTimeout(ctx, callFor)
	defer cancel()
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: a.Transport}}
	conn, _, err := websocket.Dial(dialling, address, options) //nolint:bodyclose // the library does
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its URL holds a ticket
	}
	if err != nil {
		return nil, fmt.Errorf("open the socket: %w", err)
	}
	conn.SetReadLimit(4 * maxEvent)
	s := &socket{conn: conn, leaving: make(chan string, 1)}
	if err := wsjson.Read(dialling, conn, &s.hello); err != nil {
		_ = conn.CloseNow()
		return nil, err
	}
	if first {
		if err := a.checkHello(dialling, self, s.hello); err != nil {
			_ = conn.CloseNow()
			return nil, err
		}
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	return s, nil
}

func (a *App) socketAddress(ctx context.Context) (string, error) {
	_, address, err := a.api.StartSocketModeContext(ctx)
	err = fault("apps.connections.open", err)
	if err != nil && !surface.Classify(err).Temporary() {
		return "", fmt.Errorf("%w; check app_token and its connections:write scope", err)
	}
	return address, err
}

// checkHello looks for the mistakes that would otherwise lose messages in silence.
func (a *App) checkHello(ctx context.Context, self identity, hello frame) error {
	if hello.Sockets > 1 {
		a.Log.Warn("this Slack app has other connections open; " +
			"if another server holds its token, that one takes a share of the messages")
	}
	return a.sameApp(ctx, self.bot, hello.Connection.App)
}

func (a *App) sameApp(ctx context.Context, botID, socketsApp string) error {
	bot, err := a.botInfo(ctx, botID)
	if err != nil || bot.AppID == "" || socketsApp == "" || bot.AppID == socketsApp {
		return nil
	}
	return &surface.Error{Fault: surface.Unauthorized, Err: fmt.Errorf(
		"bot_token is of the app %s and app_token of the app %s; take both from one app", bot.AppID, socketsApp)}
}

// wait returns nil when the socket is to be replaced and still works, and else why it does not.
func (s *socket) wait() error {
	var reason string
	select {
	case reason = <-s.leaving:
	case <-s.ctx.Done():
		if len(s.leaving) == 0 {
			return context.Cause(s.ctx)
		}
		reason = <-s.leaving
	}
	if reason == "link_disabled" {
		why := errors.New("the app's Socket Mode was switched off; switch it on, or use signing_secret")
		return &surface.Error{Fault: surface.Unauthorized, Err: why}
	}
	return nil
}

func (s *socket) retire() {
	select {
	case <-time.After(overlapFor):
		s.end(nil)
	case <-s.ctx.Done():
	}
}

// serve stores frames in the order they came, all that are waiting at once, and acknowledges them after that.
func (s *socket) serve(a *App, r *receiver) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer func() { _ = s.conn.CloseNow() }()
	frames := make(chan frame, backlog)
	interact := func(f frame) { s.interact(a, r, f) }
	helpers.Go(func() { s.end(panics.Catch(func() error { return s.read(frames, interact) })) })
	helpers.Go(func() { s.end(panics.Catch(s.ping)) })
	allStored := true
	for f := range frames {
		batch := []frame{f}
		for range len(frames) {
			batch = append(batch, <-frames)
		}
		if allStored {
			allStored = r.take(s.ctx, batch...)
		}
		if !allStored {
			// Later events would overtake the event that was not stored. The next socket begins with a catch-up.
			s.end(errors.New("an event could not be stored"))
			continue
		}
		for _, f := range batch {
			s.ack(f, nil)
		}
	}
}

func (s *socket) ack(f frame, payload json.RawMessage) {
	// Slack sends again what it has no acknowledgement of, and a dead socket shows in read.
	_ = wsjson.Write(s.ctx, s.conn, ack{f.Envelope, payload})
}

// interact takes what a person is waiting on, ahead of any events.
func (s *socket) interact(a *App, r *receiver, f frame) {
	r.later(func(context.Context) {
		if f.Type == "interactive" {
			s.ack(f, a.takeInteraction(r, f.Payload))
			return
		}
		s.ack(f, nil)
		var command slash
		if f.Type == "slash_commands" && json.Unmarshal(f.Payload, &command) == nil {
			a.takeSlash(r, command)
		}
	})
}

func (s *socket) read(frames chan<- frame, other func(frame)) error {
	defer close(frames)
	for {
		_, data, err := s.conn.Read(s.ctx)
		if err != nil {
			return err
		}
		var f frame
		// A frame that is malformed is still acknowledged if it has an envelope.
		_ = json.Unmarshal(data, &f)
		switch {
		case f.Type == "events_api":
			frames <- f
		case f.Envelope != "":
			other(f)
		case f.Type == "disconnect" && len(s.leaving) == 0:
			s.leaving <- f.Reason
		}
	}
}

func (s *socket) ping() error {
	for {
		select {
		case <-time.After(heartbeat):
		case <-s.ctx.Done():
			return nil
		}
		ctx, cancel := context.WithTimeout(s.ctx, heartbeat)
		err := s.conn.Ping(ctx)
		cancel()
		if err != nil {
			return fmt.Errorf("the socket went mute: %w", err)
		}
	}
}
