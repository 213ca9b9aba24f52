package discordtest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	st "parley/test/surfacetest"
)

// gateway is the bot's session.
type gateway struct {
	// Sessions counts the times that the bot has identified, and Resumes those that it has resumed.
	Sessions, Resumes atomic.Int32
	// Mute, while it is set, leaves heartbeats unanswered and events unsent.
	Mute atomic.Bool
	// CloseWith, unless it is 0, is the answer to an Identify.
	CloseWith atomic.Int32

	session string
	events  []json.RawMessage
	// out holds the frames for the connection that has the session.
	out chan json.RawMessage
}

func (d *Discord) serveGateway() {
	address := "ws" + strings.TrimPrefix(d.URL, "http") + "/socket"
	d.handle("GET /gateway/bot", func(st.Call) st.Answer {
		remaining := 1000 - d.Sessions.Load()
		return st.OK(`{"url":%s,"session_start_limit":{"remaining":%s,"reset_after":86400000}}`, address, remaining)
	})
	d.Mux.HandleFunc("GET /socket/", func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil || r.URL.RawQuery != "v=10&encoding=json" {
			d.Violation("%s: %v", r.URL, err)
			return
		}
		defer func() { _ = conn.CloseNow() }()
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		out := make(chan json.RawMessage, 1<<12)
		out <- []byte(`{"op":10,"d":{"heartbeat_interval":41250}}`)
		go func() {
			for {
				select {
				case frame := <-out:
					_ = conn.Write(ctx, websocket.MessageText, frame)
				case <-ctx.Done():
					return
				}
			}
		}()
		for {
			_, data, err := conn.Read(ctx)
			if err != nil {
				return
			}
			if code := d.CloseWith.Load(); code != 0 {
				_ = conn.Close(websocket.StatusCode(code), "")
				return
			}
			d.With(func() { d.frame(gjson.ParseBytes(data), out, address) })
		}
	})
}

func (d *Discord) frame(f gjson.Result, out chan json.RawMessage, address string) {
	switch op := f.Get("op").Int(); {
	case op == 1:
		if !d.Mute.Load() {
			out <- []byte(`{"op":11}`)
		}
	case f.Get("d.token").Str != d.Options.Token || op != 6 && f.Get("d.intents").Int() != 37377:
		d.Violation("the Gateway would not take %s", f.Raw)
	case op == 2:
		d.Sessions.Add(1)
		d.session = rand.Text()
		d.events = nil
		d.out = out
		ready := st.JSON(`{"session_id":%s,"resume_gateway_url":%s,"application":{"id":%s}}`, d.session, address, Self)
		d.dispatch("READY", ready)
	case f.Get("d.session_id").Str != d.session:
		out <- []byte(`{"op":9,"d":false}`)
	default:
		d.Resumes.Add(1)
		d.Mute.Store(false)
		for _, missed := range d.events[f.Get("d.seq").Int():] {
			out <- missed
		}
		d.out = out
		d.dispatch("RESUMED", []byte("{}"))
	}
}

func (d *Discord) dispatch(kind string, data json.RawMessage) {
	frame := st.JSON(`{"op":0,"s":%s,"t":%s,"d":%s}`, len(d.events)+1, kind, data)
	d.events = append(d.events, frame)
	if d.out != nil && !d.Mute.Load() {
		d.out <- frame
	}
}

// Dispatch sends any event.
func (d *Discord) Dispatch(kind string, data json.RawMessage) {
	d.With(func() {
		if kind == "THREAD_CREATE" {
			id := gjson.GetBytes(data, "id").Str
			d.places[id] = &Place{ID: id, Type: 11, Parent: Channel, Guild: Guild}
		}
		d.dispatch(kind, data)
	})
}

// Reconnect asks the bot to reconnect, and sends it nothing until it has. With forget, its session is gone by then.
func (d *Discord) Reconnect(forget bool) {
	d.With(func() {
		d.out <- []byte(`{"op":7}`)
		if forget {
			d.session = ""
		}
		d.out = nil
	})
}
