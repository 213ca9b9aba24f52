package slacktest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// ackFor is how long Slack waits for an acknowledgement, and retries how long before each further try.
const ackFor = 3 * time.Second

var retries = []time.Duration{0, time.Minute, 5 * time.Minute}

func (a *App) emit(event Message) {
	inner, _ := json.Marshal(event)
	a.emitJSON(inner)
}

func (a *App) emitJSON(event []byte) {
	through, installation := Team, fmt.Sprintf(`"team_id":%q`, Team)
	if a.OrgWide {
		// Slack names any workspace that can see the event.
		through = []string{Team, Sibling}[a.slack.serial%2]
		installation = fmt.Sprintf(`"team_id":null,"enterprise_id":%q,"is_enterprise_install":true`, Org)
	}
	const callback = `{"type":"event_callback","team_id":%q,"api_app_id":%q,"event_id":%q,"event":%s,` +
		`"authorizations":[{%s,"user_id":%q,"is_bot":true}]}`
	a.deliver(fmt.Appendf(nil, callback, through, a.ID, a.slack.newID("Ev"), event, installation, a.User))
}

// Replay delivers a recorded payload as it is. The channel is closed once that is acknowledged.
func (a *App) Replay(payload []byte) (acked <-chan struct{}) {
	a.slack.locked(func() { acked = a.deliver(payload) })
	return acked
}

func (a *App) deliver(payload []byte) <-chan struct{} {
	s := a.slack
	acked := make(chan struct{})
	// The first try is made under the lock, so that events go out in order.
	wait := a.try(payload, 0)
	s.spawn(func() {
		for attempt := 0; !wait(); attempt++ {
			if attempt == len(retries) {
				return
			}
			select {
			case <-time.After(retries[attempt]):
				s.locked(func() { wait = a.try(payload, attempt+1) })
			case <-s.ctx.Done():
				return
			}
		}
		close(acked)
	})
	return acked
}

// try sends an event, and returns a way to wait for its acknowledgement.
func (a *App) try(payload []byte, attempt int) (wait func() bool) {
	if webhook := a.webhook; webhook != nil {
		req := a.Sign(payload, time.Now())
		if attempt > 0 {
			req.Header.Set("X-Slack-Retry-Num", strconv.Itoa(attempt))
		}
		return func() bool {
			status, _ := webhook(req)
			return status/100 == 2
		}
	}
	acked := a.envelope("events_api", payload, attempt)
	return func() bool {
		_, ok := acked()
		return ok
	}
}

// envelope sends a frame, and returns a way to wait for what its acknowledgement holds.
func (a *App) envelope(kind string, payload []byte, attempt int) (wait func() (string, bool)) {
	if len(a.sockets) == 0 {
		return func() (string, bool) { return "", false }
	}
	socket := a.sockets[len(a.sockets)-1]
	envelope := a.slack.newID("envelope-")
	acked := make(chan string, 1)
	socket.unacked[envelope] = acked
	sent := time.Now()
	timed := socket.timed
	const frame = `{"type":%q,"envelope_id":%q,"retry_attempt":%d,"payload":%s}`
	socket.send(fmt.Sprintf(frame, kind, envelope, attempt, payload))
	return func() (string, bool) {
		select {
		case ack := <-acked:
			timed(time.Since(sent))
			return ack, true
		case <-time.After(ackFor):
			timed(ackFor)
		case <-a.slack.ctx.Done():
		}
		return "", false
	}
}

// UseWebhook turns Socket Mode off. post makes a request, and returns its status or 0, and its body.
func (a *App) UseWebhook(post func(*http.Request) (int, []byte)) {
	a.slack.locked(func() { a.webhook = post })
}

// Sign makes an Events API request, with no URL yet.
func (a *App) Sign(body []byte, at time.Time) *http.Request {
	req, _ := http.NewRequestWithContext(a.slack.ctx, http.MethodPost, "/", bytes.NewReader(body))
	stamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(a.SigningSecret))
	fmt.Fprintf(mac, "v0:%s:%s", stamp, body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Slack-Request-Timestamp", stamp)
	req.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	return req
}

type socket struct {
	frames  chan string
	unacked map[string]chan string
	mute    bool
	close   func()
	// timed is told how long each acknowledgement took.
	timed func(time.Duration)
}

func (k *socket) send(frame string) {
	if !k.mute && len(k.frames) < cap(k.frames) {
		k.frames <- frame
	}
}

// Sockets counts the app's open connections.
func (a *App) Sockets() (n int) {
	a.slack.locked(func() { n = len(a.sockets) })
	return n
}

// Frame sends any text on the app's sockets.
func (a *App) Frame(text string) { a.each(func(k *socket) { k.send(text) }) }

// Mute makes the open sockets swallow everything without closing, as a dead route does.
func (a *App) Mute() { a.each(func(k *socket) { k.mute = true }) }

// TimeAcks has f told how long each acknowledgement on the open sockets takes.
func (a *App) TimeAcks(f func(time.Duration)) { a.each(func(k *socket) { k.timed = f }) }

// Drop closes the open sockets without warning.
func (a *App) Drop() { a.each(func(k *socket) { k.close() }) }

func (a *App) each(f func(*socket)) {
	a.slack.locked(func() {
		for _, k := range a.sockets {
			f(k)
		}
	})
}

func (s *Slack) serveSocket(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(s.ctx)
	k := &socket{
		frames:  make(chan string, 4096),
		unacked: map[string]chan string{},
		close:   cancel,
		timed:   func(time.Duration) {},
	}
	answerUnlessMute := func(context.Context, []byte) (pong bool) {
		s.locked(func() { pong = !k.mute })
		return pong
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: answerUnlessMute})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	var a *App
	s.locked(func() {
		a = s.apps[slices.IndexFunc(s.apps, func(a *App) bool { return a.ID == r.PathValue("app") })]
		a.sockets = append(a.sockets, k)
		k.send(fmt.Sprintf(`{"type":"hello","num_connections":%d,"connection_info":{"app_id":%q}}`, len(a.sockets), a.ID))
		s.spawn(func() { k.write(ctx, conn) })
	})
	defer s.locked(func() { a.sockets = slices.DeleteFunc(a.sockets, func(other *socket) bool { return other == k }) })
	defer cancel()
	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			return
		}
		s.locked(func() {
			if envelope := gjson.GetBytes(data, "envelope_id").Str; k.unacked[envelope] != nil {
				k.unacked[envelope] <- gjson.GetBytes(data, "payload").Raw
				delete(k.unacked, envelope)
			}
		})
	}
}

func (k *socket) write(ctx context.Context, conn *websocket.Conn) {
	for {
		select {
		case frame := <-k.frames:
			_ = conn.Write(ctx, websocket.MessageText, []byte(frame)) // a failure shows in the read
		case <-ctx.Done():
			return
		}
	}
}
