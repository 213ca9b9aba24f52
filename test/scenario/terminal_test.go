package scenario

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/domain/route"
	"parley/internal/people/account"
	"parley/internal/pipeline/visit"
	"parley/internal/surface/room"
	"parley/internal/workspace/sandbox"
)

// echoTerminal prints what is typed.
type echoTerminal struct {
	*io.PipeReader
	*io.PipeWriter
}

func (fakeBox) StartTerminal(context.Context, sandbox.Guest) (sandbox.Terminal, error) {
	r, w := io.Pipe()
	return echoTerminal{r, w}, nil
}
func (echoTerminal) Resize(sandbox.Size) error { return nil }
func (echoTerminal) Wait() error               { return nil }
func (t echoTerminal) Close()                  { t.PipeWriter.Close() }

// oneConn is a listener that accepts a single connection.
type oneConn struct {
	net.Conn
	accepted sync.Once
}

func (l *oneConn) Accept() (conn net.Conn, err error) {
	err = net.ErrClosed
	l.accepted.Do(func() { conn, err = l.Conn, nil })
	return conn, err
}
func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.LocalAddr() }

// socket opens a terminal as a page of that origin would. It returns the answer's status too.
func (v visitor) socket(id chat.ConversationID, origin string) (*websocket.Conn, int) {
	dial := func(context.Context, string, string) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go http.Serve(&oneConn{Conn: theirs}, v.w.node.Console(v.w.Context(), v.w.oidc)) //nolint:errcheck // it has one
		v.w.Cleanup(func() { ours.Close() })
		return ours, nil
	}
	options := &websocket.DialOptions{
		HTTPClient: &http.Client{Jar: v.Client.Jar, Transport: &http.Transport{DialTLSContext: dial}},
		HTTPHeader: http.Header{"Origin": {origin}},
	}
	address := consoleURL + "/threads/" + string(id) + "/terminal/socket"
	conn, resp, _ := websocket.Dial(v.w.Context(), address, options) //nolint:bodyclose // Dial closes it
	return conn, resp.StatusCode
}

// lastWords reads a terminal to its end.
func (w *world) lastWords(conn *websocket.Conn) (last string) {
	for {
		_, data, err := conn.Read(w.Context())
		if err != nil {
			return last
		}
		last = string(data)
	}
}

func (w *world) terminal(by ops.Caller, id chat.ConversationID) (*ops.Terminal, error) {
	defer w.pass(2 * time.Second)
	return w.node.Ops.Visits.OpenTerminal(w.Context(), by, id, sandbox.Size{})
}

func TestSHELL4ATerminalIsAuditedAndAnnounced(t *testing.T) {
	scenario(t, func(w *world) {
		dev, admin := w.visitor("dev", account.Member), w.visitor("ada", account.Admin)
		m := w.ask("{say Hello.}")
		id := w.newest().ID
		w.pass(pastWarm)
		first, err := w.terminal(dev.by, id)
		w.must(err)
		first.Visit.Close()
		second, err := w.terminal(dev.by, id)
		w.must(err)
		w.want(m, "Hello.", "dev opened a terminal in this conversation's sandbox, and can change its files.")
		w.wantText(admin.get("/audit"), "terminal", string(id), "opened", "closed after 2s")

		w.reply(ana, m, "one")
		w.wantPrompt("have a terminal open in your sandbox: dev.")
		w.leaveFile(second.Visit, "typed")
		before, err := w.node.Store.ListSnapshots(w.Context(), id)
		w.must(err)
		second.Visit.Close()
		w.pass(time.Second)
		after, err := w.node.Store.ListSnapshots(w.Context(), id)
		w.must(err)
		if after[0].Ref == before[0].Ref {
			w.Error("the terminal's end did not save its changes")
		}
		w.restart()
		w.reply(ana, m, "two")
		w.wantPrompt("have used a terminal in your sandbox: dev.")
		w.reply(ana, m, "three")
		w.wantPrompt("!terminal")

		for range visit.MaxTerminals {
			_, err = w.terminal(dev.by, id)
			w.must(err)
		}
		if _, err := w.terminal(dev.by, id); !errors.Is(err, visit.ErrCrowded) {
			w.Errorf("one more terminal got %v", err)
		}
	})
}

func TestSHELL4OnlyThoseWhoMaySpeakGetATerminalOrTheFiles(t *testing.T) {
	scenario(t, func(w *world) {
		dev := w.visitor("dev", account.Member)
		id := chat.ConversationID(filepath.Base(dev.do("/threads", "agent", "echo", "text", "{write notes}")))
		at := "/threads/" + string(id)
		for _, c := range []struct {
			who visitor
			say string
		}{
			{w.visitor("vi", account.Viewer), "needs the role member"},
			{w.visitor("other", account.Operator), "does not include other"},
		} {
			for _, page := range []string{"/files", "/files?path=notes", "/file?path=notes", "/terminal"} {
				_, err := c.who.Get(at + page)
				w.wantText(fmt.Sprint(err), "403", c.say)
			}
			if _, status := c.who.socket(id, consoleURL); status != http.StatusForbidden {
				w.Errorf("the socket answered %d", status)
			}
		}
		w.same(dev.get(at+"/file?path=notes"), "notes")
		w.wantText(dev.get(at+"/terminal"), "parley runtimes install xterm")

		w.noTerminals = true
		w.restart()
		w.wantText(dev.get(at+"/terminal"), "needs `sandbox: bubblewrap`")
		if _, status := dev.socket(id, consoleURL); status != http.StatusConflict {
			w.Errorf("the socket answered %d", status)
		}
	}, func(w *world) { w.settings.Allow = route.Allow{Accounts: []string{"dev"}} })
}

func TestSHELL6ATerminalOpensOnlyFromTheConsolesOwnPage(t *testing.T) {
	scenario(t, func(w *world) {
		dev := w.visitor("dev", account.Member)
		m := w.ask("{say Hello.}")
		for _, origin := range []string{"", "null", "https://evil.example", "https://3000-x.parley.example"} {
			if _, status := dev.socket(w.newest().ID, origin); status != http.StatusForbidden {
				w.Errorf("a page of %q was answered %d", origin, status)
			}
		}
		w.pass(2 * time.Second)
		w.want(m, "Hello.")
	})
}

func TestSHELL6ATerminalEndsAndSaysWhy(t *testing.T) {
	for say, act := range map[string]func(*world, visitor, *websocket.Conn){
		"idle for 30 minutes":   func(*world, visitor, *websocket.Conn) {},
		"no longer have access": func(_ *world, v visitor, _ *websocket.Conn) { v.do("/sign-out") },
		"not valid": func(w *world, _ visitor, conn *websocket.Conn) {
			w.must(conn.Write(w.Context(), websocket.MessageText, []byte(`{"rows": -1}`)))
		},
		"only its speaker may see": func(w *world, v visitor, _ *websocket.Conn) {
			v.do("/threads/"+string(w.newest().ID), "text", "{wait 5s}")
		},
	} {
		t.Run(say, func(t *testing.T) {
			scenario(t, func(w *world) {
				dev := w.visitor("dev", account.Member)
				dev.do("/threads", "agent", "echo", "text", "hello")
				conn, _ := dev.socket(w.newest().ID, consoleURL)
				w.pass(time.Second)
				last := make(chan string)
				go func() { last <- w.lastWords(conn) }()
				act(w, dev, conn)
				w.wantText(<-last, say)
			}, func(w *world) { w.settings.HoldAlways = true })
		})
	}
}

func TestSHELL6OutputWaitsForTheClientAndASilentOneIsDropped(t *testing.T) {
	scenario(t, func(w *world) {
		dev, admin := w.visitor("dev", account.Member), w.visitor("ada", account.Admin)
		w.ask("{say Hello.}")
		conn, _ := dev.socket(w.newest().ID, consoleURL)
		w.pass(time.Second)
		keys := make([]byte, resource.MaxTerminalMessage)
		window := resource.TerminalWindow / len(keys)
		for range window + 2 {
			w.must(conn.Write(w.Context(), websocket.MessageBinary, keys))
		}
		all := int64((window + 2) * len(keys))
		var got atomic.Int64
		go func() {
			for got.Load() < all {
				_, data, err := conn.Read(w.Context())
				if err != nil {
					return
				}
				got.Add(int64(len(data)))
			}
		}()
		w.pass(time.Second)
		if ahead := got.Load(); ahead < resource.TerminalWindow || ahead >= int64(resource.TerminalWindow+len(keys)) {
			w.Errorf("the server went %d bytes ahead", ahead)
		}
		w.must(conn.Write(w.Context(), websocket.MessageText, fmt.Appendf(nil, `{"shown": %d}`, got.Load())))
		w.pass(time.Second)
		w.same(fmt.Sprint(got.Load()), fmt.Sprint(all))

		// Nothing reads the connection any more.
		w.wantAbsent(admin.get("/audit"), "closed after")
		w.pass(time.Minute)
		w.wantText(admin.get("/audit"), "closed after")
	})
}

func TestSHELL10ATerminalsOutputIsMasked(t *testing.T) {
	scenario(t, func(w *world) {
		dev := w.visitor("dev", account.Member)
		w.ask("{say Hello.}")
		conn, _ := dev.socket(w.newest().ID, consoleURL)
		w.pass(time.Second)
		token := w.enter(w.newest().ID).Worker.Token
		for _, keys := range []string{"key=" + apiKey[:9], apiKey[9:] + " token=" + token + " end"} {
			w.must(conn.Write(w.Context(), websocket.MessageBinary, []byte(keys)))
		}
		var shown string
		for !strings.HasSuffix(shown, " end") {
			_, data, err := conn.Read(w.Context())
			w.must(err)
			shown += string(data)
		}
		w.same(shown, "key=[secret] token=[secret] end")
	})
}

func TestSHELL7TheFileBrowserIsBoundedMaskedAndStaysInside(t *testing.T) {
	scenario(t, func(w *world) {
		dev := w.visitor("dev", account.Member)
		w.ask("{write first}")
		id := w.newest().ID
		v := w.enter(id)
		work := v.Worker.Box.Inside().Work
		const picture = "\x89PNG\r\n\x1a\n"
		files := map[string]string{
			"src/main":       "package main // " + apiKey + " " + v.Worker.Token,
			"src/a & <b>?":   "<script>",
			"logo.png":       picture,
			"fake.png":       "<svg onload=alert(1)>",
			"long":           strings.Repeat("x", ops.MaxShownText-12) + apiKey + "the-end",
			"guess":          strings.Repeat("x", ops.MaxShownText-12) + "no-secret-at-all",
			"../home/memory": "remembered",
			apiKey:           "",
			"huge":           "",
		}
		for i := range ops.MaxFolderEntries + 1 {
			files[fmt.Sprint("many/", i)] = ""
		}
		for name, content := range files {
			w.must(os.MkdirAll(filepath.Dir(filepath.Join(work, name)), 0o700))
			w.must(os.WriteFile(filepath.Join(work, name), []byte(content), 0o600))
		}
		w.must(os.Truncate(filepath.Join(work, "huge"), ops.MaxDownload+1))
		for name, target := range map[string]string{"up": "../home", "whole": filepath.Dir(work) + "/home", "in": "src"} {
			w.must(os.Symlink(target, filepath.Join(work, name)))
		}

		page, file := "/threads/"+string(id)+"/files?path=", "/threads/"+string(id)+"/file?path="
		source := dev.get(page + "in/main")
		w.wantText(source, "[secret] [secret]", "a &amp; &lt;b&gt;?")
		w.same(dev.get(file+"src/main"), "package main // [secret] [secret]")
		w.wantText(dev.get(page+"src%2Fa+%26+%3Cb%3E%3F"), "&lt;script&gt;")
		long := dev.get(page + "long")
		w.wantText(long, "Only the first 512 KiB")
		w.wantAbsent(source+long, apiKey[:10], v.Worker.Token, "the-end")
		// Where a file is cut does not tell whether its end begins a secret.
		w.wantAbsent(dev.get(page+"guess"), "no-secret")
		w.wantText(dev.get(page+"many"), "Only 1,000")
		w.wantText(dev.get(page+"logo.png"), "<figure><img")
		for name, want := range map[string]string{"logo.png": "image/png", "fake.png": "application/octet-stream"} {
			resp, err := dev.Client.Get(consoleURL + file + name)
			w.must(err)
			resp.Body.Close()
			w.same(resp.Header.Get("Content-Type"), want)
		}
		_, err := dev.Get(file + "huge")
		w.wantText(fmt.Sprint(err), "over 25 MiB")
		for _, name := range []string{"up", "up/memory", "whole/memory", "../home/memory", work + "/first", "a%00", "none"} {
			for _, at := range []string{page, file} {
				if _, err := dev.Get(at + name); err == nil || strings.Contains(err.Error(), "500 ") {
					w.Errorf("%s gave %.100v", at+name, err)
				}
			}
		}
		w.must(os.RemoveAll(filepath.Join(work, "many")))
	})
}

func TestSHELL4AGrantToReadGivesNeitherFilesNorATerminal(t *testing.T) {
	scenario(t, func(w *world) {
		dev, reader := w.visitor("dev", account.Member), w.visitor("reader", account.Admin)
		w.say(ana, w.echo.DM(ana), "{write notes}")
		dm := dev.dm()
		dev.say(dm, "{write notes}")
		awake, err := w.node.Store.BusyConversations(w.Context())
		w.must(err)
		w.same(fmt.Sprint(len(awake)), "2")
		for _, id := range awake {
			w.must(w.node.Ops.GrantAccess(w.Context(), ops.Local, string(id), "reader"))
			reader.get("/threads/" + string(id))
			_, err := reader.Get("/threads/" + string(id) + "/file?path=notes")
			w.wantText(fmt.Sprint(err), "403", "by a grant")
			_, err = w.terminal(reader.by, id)
			w.wantText(fmt.Sprint(err), "by a grant")
			err = w.node.Ops.Checkout(w.Context(), reader.by, id, func() io.Writer { return io.Discard })
			w.wantText(fmt.Sprint(err), "by a grant")
		}
		own, err := w.node.Store.ConversationsIn(w.Context(), filepath.Base(dm), room.MainLine)
		w.must(err)
		_, err = w.terminal(dev.by, own[0].ID)
		w.must(err)
	})
}

func TestSHELL4TheOwnersCommandLineHasATerminalInTheirOwnDM(t *testing.T) {
	scenario(t, func(w *world) {
		owner := w.visitor("olga", account.Owner)
		dm := owner.dm()
		owner.say(dm, "{write notes}")
		own, err := w.node.Store.ConversationsIn(w.Context(), filepath.Base(dm), room.MainLine)
		w.must(err)
		_, err = w.terminal(ops.Local, own[0].ID)
		w.must(err)
	})
}

func TestSHELL4AnArchivedRoomHasItsFilesAndNoTerminal(t *testing.T) {
	scenario(t, func(w *world) {
		dev := w.visitor("dev", account.Member)
		at := dev.channel("work", "roster", "echo")
		dev.say(at, "{write notes}")
		id := w.newest().ID
		dev.do(at+"/archive", "on", "true")
		_, err := w.terminal(dev.by, id)
		w.wantText(fmt.Sprint(err), "archived")
		w.same(dev.get("/threads/"+string(id)+"/file?path=notes"), "notes")
	})
}

func TestSHELL4ATerminalIsNoWayRoundThePolicy(t *testing.T) {
	scenario(t, func(w *world) {
		dev, operator := w.visitor("dev", account.Member), w.visitor("olga", account.Operator)
		w.ask("{say Hello.}")
		_, err := w.terminal(dev.by, w.newest().ID)
		w.wantText(fmt.Sprint(err), "takes an operator")
		_, err = w.terminal(operator.by, w.newest().ID)
		w.must(err)
	}, func(w *world) { w.settings.Policy = policy.Rules{{Tool: event.Shell, Action: policy.Ask}} })
}
