// Package discordtest is a strict fake of Discord, with one server and one bot.
package discordtest

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/surface/discord"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// The fake's ids. Eve is not in the server, and Role is the bot's own.
const (
	Role    = "1400000000000000002"
	Self    = "1400000000000000003"
	Channel = "1400000000000000005"
	Ana     = "1400000000000000006"
	Guild   = "1400000000000000007"
	Ben     = "1400000000000000020"
	Eve     = "1400000000000000021"
	Robot   = "1400000000000000022"
	// Voice is a voice channel, whose chat has no threads, and Forum holds nothing but threads.
	Voice = "1400000000000000030"
	Forum = "1400000000000000031"
	// Owner owns the server, and Staff is a role that nobody has at first.
	Owner = "1400000000000000023"
	Staff = "1400000000000000024"
	// Mention names the bot in a message's text.
	Mention = "<@" + Self + ">"
)

// Discord is the service.
type Discord struct {
	*st.Fake
	Options discord.Options
	// Closed has @everyone see no channel. RolesDown fails the next reading of the roles.
	Closed, RolesDown atomic.Bool
	gateway
	server
	limits
	// Commands are the application's. Set them before the bot connects.
	Commands  []Command
	messages  []*Message
	callbacks map[string]chan gjson.Result
	lastID    int64
}

// DM is a person's channel with the bot.
func DM(person string) string { return "9" + person[1:] }

// Signature is in the address of each attachment.
const Signature = "dummy-attachment-signature"

// New starts the fake.
func New(t *testing.T, serve func(http.Handler) *webtest.Server) *Discord {
	d := &Discord{Fake: st.NewFake(t, serve), callbacks: map[string]chan gjson.Result{}}
	d.UseSchema(st.SamplePath("discord/openapi.json"))
	d.Options = discord.Options{Token: "dummy-discord-token", Guilds: []string{Guild}, Command: "echo", APIURL: d.URL}
	d.serveGateway()
	d.handle("GET /users/@me", func(st.Call) st.Answer { return st.OK("%s", user(Self)) })
	d.handle("GET /applications/@me", func(st.Call) st.Answer {
		return st.OK(`{"id":%s,"name":"echo","flags":524288}`, Self)
	})
	d.Handle("GET /files/{name}", func(c st.Call) st.Answer {
		if c.URL.Query().Get("hm") != Signature {
			return st.Fail(http.StatusNotFound)
		}
		return st.Answer{Body: []byte(c.PathValue("name") + c.Token())}
	})
	d.Handle("POST /interactions/{id}/dummy-interaction-token/callback", d.calledBack)
	d.serveCommands()
	d.serveServer()
	d.serveMessages()
	return d
}

// handle serves a call by the bot. One whose pattern has {in} needs that channel, and the right to see it.
func (d *Discord) handle(pattern string, serve func(st.Call) st.Answer) {
	d.Handle(pattern, func(c st.Call) st.Answer {
		if c.Header.Get("Authorization") != "Bot "+d.Options.Token || !strings.HasPrefix(c.UserAgent(), "DiscordBot (") {
			return st.Fail(http.StatusUnauthorized)
		}
		return d.limited(pattern, c.PathValue("in"), func() st.Answer {
			switch in := c.PathValue("in"); {
			case in == "":
			case d.place(in) == nil:
				return refuse(http.StatusNotFound, 10003)
			case d.botLacks(in, ViewChannel):
				return refuse(http.StatusForbidden, 50001)
			}
			return serve(c)
		})
	})
}

// refuse answers with one of Discord's error codes.
func refuse(status, code int) st.Answer {
	return st.Answer{Status: status, Body: st.JSON(`{"code":%s,"message":%s}`, code, http.StatusText(status))}
}

const schemas = "/components/schemas/"

func found(ok bool, format string, values ...any) st.Answer {
	if !ok {
		return st.Fail(http.StatusNotFound)
	}
	return st.OK(format, values...)
}
