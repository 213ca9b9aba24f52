package discord

import (
	"cmp"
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
	opDispatch, opHeartbeat, opIdentify    = 0, 1, 2
	opResume, opReconnect, opInvalid, opOK = 6, 7, 9, 11
)

const (
	// intents are servers, their messages, DMs, and what messages say.
	intents = 1<<0 | 1<<9 | 1<<12 | 1<<15
	// maxFrame holds the description of a very large server.
	maxFrame = 32 << 20
	// spareStarts are never used, since running out of a day's session starts resets the bot's token.
	spareStarts = 50
)

// gateway is a session, which outlasts its connections.
type gateway struct {
	*App
	sink surface.Sink
	// id and url are empty unless there is a session to resume.
	id, url string
	// seq is the last event that is stored.
	seq     atomic.Int64
	helpers sync.WaitGroup
}

// Run implements surface.Surface.
func (a *App) Run(ctx context.Context, sink surface.Sink) error {
	self, err := surface.Retry(ctx, func() (chat.PersonID, error) { return a.self(ctx) })
	if err == nil {
		err = sink.Identify(ctx, surface.Identity{Self: self})
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	g := &gateway{App: a, sink: sink}
	defer g.helpers.Wait()
	defer cancel()
	for failures := 0; ctx.Err() == nil; failures++ {
		if err != nil && !surface.Classify(err).Temporary() {
			return err
		} else if err != nil {
			a.env.Log.Warn("the connection to Discord is down and will be opened again", "err", err)
			select {
			case <-time.After(max(surface.Classify(err).RetryAfter, time.Second<<min(failures, 7)/2)):
			case <-ctx.Done():
				return nil
			}
		}
		began := time.Now()
		err = g.connect(ctx)
		if sink.Listening(false); time.Since(began) > time.Minute {
			failures = 0
		}
	}
	return nil
}

func (g *gateway) address(ctx context.Context) (string, error) {
	if g.id != "" {
		return g.url, nil
	}
	r, err := g.call(ctx, http.MethodGet, "/gateway/bot", nil)
	if limit := r.Get("session_start_limit"); err == nil && limit.Exists() && limit.Get("remaining").Int() <= spareStarts {
		err = &surface.Error{Fault: surface.Throttled, RetryAfter: time.Duration(limit.Get("reset_after").Int()) * time.Millisecond, Err: errors.New("the day's session starts are nearly spent")}
	}
	return r.Get("url").Str, err
}

// connect serves one connection, and says why it ended.
func (g *gateway) connect(running context.Context) error {
	ctx, end := context.WithCancelCause(running)
	defer end(nil)
	opening := time.AfterFunc(30*time.Second, func() { end(errors.New("the Gateway does not answer")) })
	defer opening.Stop()
	address, err := g.address(ctx)
	if err != nil {
		return err
	}
	conn, _, err := websocket.Dial(ctx, strings.TrimSuffix(address, "/")+"/?v=10&encoding=json", &websocket.DialOptions{HTTPClient: &http.Client{Transport: g.env.Transport}}) //nolint:bodyclose // the library does
	if err != nil {
		// The address to resume at may be what is gone.
		g.id = ""
		return err
	}
	// A close frame of the usual kind would end the session.
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxFrame)
	send := func(op int, data []byte) {
		if err := conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"op":%d,"d":%s}`, op, data)); err != nil {
			end(err)
		}
	}
	var unanswered atomic.Bool
	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			return g.closed(cmp.Or(context.Cause(ctx), err))
		}
		switch f := gjson.ParseBytes(data); f.Get("op").Int() {
		case opDispatch:
			err := panics.Catch(func() error { return g.dispatch(running, f.Get("t").Str, f.Get("d")) })
			if panics.Is(err) {
				g.env.Log.Error("skipped an event", "err", err)
			} else if err != nil {
				// The resumed session sends it again.
				return fmt.Errorf("store an event: %v", err) //nolint:errorlint // its kind must not end the retries
			}
			g.seq.Store(f.Get("s").Int())
		case opHeartbeat:
			send(opHeartbeat, g.mark())
		case opOK:
			unanswered.Store(false)
		case opReconnect:
			return errors.New("the Gateway asked for a new connection")
		case opInvalid:
			if !f.Get("d").Bool() {
				g.id = ""
			}
			return errors.New("the Gateway gave the session up")
		default:
			if every := time.Duration(f.Get("d.heartbeat_interval").Int()) * time.Millisecond; every > 0 && opening.Stop() {
				g.help(func() { end(beat(ctx, every, &unanswered, func() { send(opHeartbeat, g.mark()) })) })
				send(g.greeting())
			}
		}
	}
}

func (g *gateway) help(f func()) {
	g.helpers.Go(func() { panics.Log(g.env.Log, f) })
}

func (g *gateway) mark() []byte {
	return []byte(cmp.Or(strings.TrimPrefix(fmt.Sprint(g.seq.Load()), "0"), "null"))
}

func (g *gateway) greeting() (op int, data []byte) {
	if g.id != "" {
		return opResume, fmt.Appendf(nil, `{"token":%s,"session_id":%s,"seq":%d}`, surface.JSON(g.Token), surface.JSON(g.id), g.seq.Load())
	}
	g.seq.Store(0)
	return opIdentify, fmt.Appendf(nil, `{"token":%s,"intents":%d,"properties":{"os":"linux","browser":"parley","device":"parley"}}`, surface.JSON(g.Token), intents)
}

func beat(ctx context.Context, every time.Duration, unanswered *atomic.Bool, send func()) error {
	for wait := rand.N(every); ; wait = every {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil
		}
		if unanswered.Swap(true) {
			return errors.New("the Gateway went mute")
		}
		send()
	}
}

// closed sorts the ways in which Discord ends a connection.
func (g *gateway) closed(err error) error {
	switch code := websocket.CloseStatus(err); {
	case code == 4004:
		return &surface.Error{Fault: surface.Unauthorized, Err: errors.New("the Gateway refused the bot; check token")}
	case 4010 <= code && code <= 4014:
		return &surface.Error{Fault: surface.Unauthorized, Err: fmt.Errorf("the Gateway closed with %d; check that Message Content Intent is on", code)}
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
		g.id, g.url = d.Get("session_id").Str, d.Get("resume_gateway_url").Str
		g.help(func() { g.offerCommand(ctx, d.Get("application.id").Str) })
		g.sink.Listening(true)
	case "RESUMED":
		g.sink.Listening(true)
	case "THREAD_CREATE", "THREAD_UPDATE", "CHANNEL_UPDATE":
		g.objects.Forget("/channels/" + d.Get("id").Str)
	case "INTERACTION_CREATE":
		g.help(func() { g.interact(ctx, d) })
	case "MESSAGE_CREATE":
		m, err := g.read(ctx, d)
		if err != nil {
			return err
		}
		m.Late = time.Since(m.SentAt) > time.Minute
		return g.sink.Receive(ctx, m)
	}
	return nil
}
