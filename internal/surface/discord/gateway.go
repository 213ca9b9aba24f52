package discord

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/surface"
)

// The Gateway's opcodes.
const (
	opDispatch     = 0
	opHeartbeat    = 1
	opIdentify     = 2
	opResume       = 6
	opReconnect    = 7
	opInvalid      = 9
	opHeartbeatAck = 11
)

const (
	// intents are servers, their messages, DMs, and what messages say.
	intents = 1<<0 | 1<<9 | 1<<12 | 1<<15
	// maxFrame holds the description of a very large server.
	maxFrame = 32 << 20
	// reservedStarts are never used, since running out of a day's session starts resets the bot's token.
	reservedStarts = 50
)

// gateway is a session, which outlasts its connections.
type gateway struct {
	*App
	sink surface.Sink
	// id and url are empty unless there is a session to resume.
	id, url string
	// seq is the last event that is stored.
	seq   atomic.Int64
	tasks sync.WaitGroup
	// commandTaken is set when the application has another command by the name of Parley's.
	commandTaken atomic.Bool
	// heard has the newest posts, oldest first, since the deletion of a thread does not say what was in it.
	heard []postIn
}

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	err := a.identify(ctx, sink)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	g := &gateway{App: a, sink: sink}
	defer g.tasks.Wait()
	defer cancel()
	return g.stayConnected(ctx)
}

func (a *App) identify(ctx context.Context, sink surface.Sink) error {
	self, err := surface.Retry(ctx, func() (chat.PersonID, error) { return a.self(ctx) })
	if err != nil {
		return err
	}
	return sink.Identify(ctx, surface.Identity{Self: self})
}

// stayConnected opens one connection after another, until ctx ends or the owner must fix something.
func (g *gateway) stayConnected(ctx context.Context) error {
	failures := 0
	for {
		began := time.Now()
		err := g.connect(ctx)
		g.sink.Listening(false)
		if ctx.Err() != nil {
			return nil
		}
		failed := surface.Classify(err)
		if !failed.Temporary() {
			return err
		}
		if time.Since(began) > time.Minute {
			failures = 0
		}
		g.env.Log.Warn("the connection to Discord is down and will be opened again", "err", err)
		select {
		case <-time.After(max(failed.RetryAfter, time.Second<<min(failures, 6))):
		case <-ctx.Done():
			return nil
		}
		failures++
	}
}

func (g *gateway) address(ctx context.Context) (string, error) {
	if g.id != "" {
		return g.url, nil
	}
	r, err := g.call(ctx, http.MethodGet, "/gateway/bot", nil)
	if err != nil {
		return "", err
	}
	if limit := r.Get("session_start_limit"); limit.Exists() && limit.Get("remaining").Int() <= reservedStarts {
		return "", &surface.Error{
			Fault:      surface.Throttled,
			RetryAfter: time.Duration(limit.Get("reset_after").Int()) * time.Millisecond,
			Err:        errors.New("the day's session starts are nearly spent"),
		}
	}
	return r.Get("url").Str, nil
}

func (g *gateway) dial(ctx context.Context) (*websocket.Conn, error) {
	address, err := g.address(ctx)
	if err != nil {
		return nil, err
	}
	address = strings.TrimSuffix(address, "/") + "/?v=10&encoding=json"
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: g.env.Transport}}
	conn, _, err := websocket.Dial(ctx, address, options) //nolint:bodyclose // the library does
	if err != nil {
		// The address to resume at may be what is gone.
		g.id = ""
		return nil, err
	}
	conn.SetReadLimit(maxFrame)
	return conn, nil
}

// connect serves one connection, and says why it ended.
func (g *gateway) connect(running context.Context) error {
	ctx, end := context.WithCancelCause(running)
	defer end(nil)
	opening := time.AfterFunc(30*time.Second, func() { end(errors.New("the Gateway does not answer")) })
	defer opening.Stop()
	conn, err := g.dial(ctx)
	if err != nil {
		return err
	}
	// A close frame of the usual kind would end the session.
	defer func() { _ = conn.CloseNow() }()
	send := func(op int, data []byte) {
		if err := conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"op":%d,"d":%s}`, op, data)); err != nil {
			end(err)
		}
	}
	heartbeat := func() { send(opHeartbeat, g.lastSeq()) }
	var unanswered atomic.Bool
	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			if cause := context.Cause(ctx); cause != nil {
				err = cause
			}
			return g.closed(err)
		}
		switch f := gjson.ParseBytes(data); f.Get("op").Int() {
		case opDispatch:
			if err := g.store(running, f); err != nil {
				return err
			}
		case opHeartbeat:
			heartbeat()
		case opHeartbeatAck:
			unanswered.Store(false)
		case opReconnect:
			return errors.New("the Gateway asked for a new connection")
		case opInvalid:
			if !f.Get("d").Bool() {
				g.id = ""
			}
			return errors.New("the Gateway gave the session up")
		default:
			// The Gateway's hello is the frame that has an interval.
			every := time.Duration(f.Get("d.heartbeat_interval").Int()) * time.Millisecond
			if every > 0 && opening.Stop() {
				g.spawn(func() { end(beat(ctx, every, &unanswered, heartbeat)) })
				send(g.greeting())
			}
		}
	}
}

// store passes an event on, and then counts it as received.
func (g *gateway) store(ctx context.Context, event gjson.Result) error {
	err := panics.Catch(func() error { return g.dispatch(ctx, event.Get("t").Str, event.Get("d")) })
	if panics.Is(err) {
		g.env.Log.Error("skipped an event", "err", err)
	} else if err != nil {
		// The resumed session sends the event again.
		return fmt.Errorf("store an event: %v", err) //nolint:errorlint // its kind must not end the retries
	}
	g.seq.Store(event.Get("s").Int())
	return nil
}

// spawn runs a task in the background. Run waits for it before it returns.
func (g *gateway) spawn(task func()) {
	g.tasks.Go(func() { panics.Log(g.env.Log, task) })
}

// lastSeq is a heartbeat's payload.
func (g *gateway) lastSeq() []byte {
	if seq := g.seq.Load(); seq != 0 {
		return surface.JSON(seq)
	}
	return []byte("null")
}

// greeting resumes the session if there is one, and else starts a session.
func (g *gateway) greeting() (op int, data []byte) {
	const (
		resume   = `{"token":%s,"session_id":%s,"seq":%d}`
		identify = `{"token":%s,"intents":%d,"properties":{"os":"linux","browser":"parley","device":"parley"}}`
	)
	token := surface.JSON(g.Token)
	if g.id != "" {
		return opResume, fmt.Appendf(nil, resume, token, surface.JSON(g.id), g.seq.Load())
	}
	g.seq.Store(0)
	return opIdentify, fmt.Appendf(nil, identify, token, intents)
}

// beat sends heartbeats until ctx ends or one goes unanswered. The first comes at a random time, as Discord asks.
func beat(ctx context.Context, every time.Duration, unanswered *atomic.Bool, send func()) error {
	wait := rand.N(every)
	for {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
		if unanswered.Swap(true) {
			return errors.New("the Gateway went mute")
		}
		send()
		wait = every
	}
}

// closed sorts the ways in which Discord ends a connection.
func (g *gateway) closed(err error) error {
	switch code := websocket.CloseStatus(err); {
	case code == 4004:
		return &surface.Error{Fault: surface.Unauthorized, Err: errors.New("the Gateway refused the bot; check token")}
	case 4010 <= code && code <= 4014:
		why := fmt.Errorf("the Gateway closed with %d; check that Message Content Intent is on", code)
		return &surface.Error{Fault: surface.Unauthorized, Err: why}
	case code == 4007, code == 4009:
		g.id = ""
	}
	return err
}

func (g *gateway) dispatch(ctx context.Context, kind string, d gjson.Result) error {
	// Anyone can invite a public bot to a server of their own. A DM names no server.
	if guild := d.Get("guild_id").Str; guild != "" && !slices.Contains(g.Guilds, guild) {
		g.env.Log.Debug("ignored an event from a server that is not in guilds", "guild", guild)
		return nil
	}
	switch kind {
	case "READY":
		g.id = d.Get("session_id").Str
		g.url = d.Get("resume_gateway_url").Str
		g.spawn(func() { g.offerCommand(ctx, d.Get("application.id").Str) })
		g.sink.Listening(true)
	case "RESUMED":
		g.sink.Listening(true)
	case "THREAD_CREATE", "THREAD_UPDATE", "CHANNEL_UPDATE":
		g.objects.Forget(channelPath(d.Get("id").Str))
	case "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE":
		g.objects.Forget(rolesPath(d.Get("guild_id").Str))
	case "INTERACTION_CREATE":
		if g.isForParley(d) {
			g.spawn(func() { g.interact(ctx, d) })
		}
	case "MESSAGE_CREATE":
		return g.posted(ctx, d)
	case "MESSAGE_UPDATE":
		return g.updated(ctx, d)
	case "MESSAGE_DELETE":
		return g.deleted(ctx, d.Get("channel_id").Str, d.Get("id"))
	case "MESSAGE_DELETE_BULK":
		return g.deleted(ctx, d.Get("channel_id").Str, d.Get("ids").Array()...)
	case "THREAD_DELETE", "CHANNEL_DELETE":
		return g.channelDeleted(ctx, d)
	}
	return nil
}
