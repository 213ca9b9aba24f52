package scenario

import (
	"context"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"parley/internal/app/ops"
	"parley/internal/domain/chat"
	"parley/internal/people/account"
	"parley/internal/surface/room"
	"parley/test/webtest"
)

// previewDomain is on the console's own site.
const previewDomain = "preview.parley.example"

// listenOn starts a server in the sandboxes.
func (w *world) listenOn(port int, serve http.HandlerFunc) {
	server := webtest.InMemory(serve)
	w.Cleanup(server.Close)
	ports := &w.agent.ports
	ports.mu.Lock()
	defer ports.mu.Unlock()
	if ports.servers == nil {
		ports.servers = map[int]*webtest.Server{}
	}
	ports.servers[port] = server
}

// echoRequest answers with the request, or as a WebSocket with each message. Like a dev server, it checks Origin.
func echoRequest(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		_ = r.Write(w)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	conn := websocket.NetConn(r.Context(), socket, websocket.MessageText)
	defer conn.Close()
	_, _ = io.Copy(conn, conn)
}

// previewer is a visitor's browser, which reaches previews too. It follows no redirect.
type previewer struct {
	visitor
	client *http.Client
}

func (w *world) previewer(name string, role account.Role) previewer {
	w.node.PreviewDomain = previewDomain
	v := w.visitor(name, role)
	server := webtest.InMemory(w.node.Previews(w.Context(), w.node.Console(w.Context(), w.oidc)))
	w.Cleanup(server.Close)
	server.Transport.DialTLSContext = server.Transport.DialContext
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return previewer{v, &http.Client{Jar: v.Client.Jar, Transport: server.Transport, CheckRedirect: stay}}
}

func originOf(id chat.ConversationID, port int) string {
	return fmt.Sprintf("https://%d-%s.%s", port, id, previewDomain)
}

// send gives the status, the headers and the body of the answer. headers are pairs of names and values.
func (p previewer) send(method, address string, headers ...string) string {
	p.w.Helper()
	request, err := http.NewRequest(method, address, nil)
	p.w.must(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	response, err := p.client.Do(request)
	p.w.must(err)
	defer response.Body.Close()
	var answer strings.Builder
	fmt.Fprintln(&answer, response.Status)
	p.w.must(response.Header.Write(&answer))
	_, err = io.Copy(&answer, response.Body)
	p.w.must(err)
	return answer.String()
}

// load asks for a page, as a click on a link does.
func (p previewer) load(address, site string) string {
	p.w.Helper()
	return p.send("GET", address, "Accept", "text/html", "Sec-Fetch-Dest", "document", "Sec-Fetch-Site", site)
}

var locationLine = regexp.MustCompile(`Location: (\S+)`)

func (p previewer) location(answer string) string {
	p.w.Helper()
	found := locationLine.FindStringSubmatch(answer)
	if found == nil {
		p.w.Fatalf("there is no redirect in %s", answer)
	}
	return found[1]
}

// ticket gives the address at which the browser can enter a preview once.
func (p previewer) ticket(id chat.ConversationID, port int) string {
	p.w.Helper()
	return p.location(p.load(fmt.Sprintf("%s/threads/%s/preview/open?port=%d", consoleURL, id, port), "same-origin"))
}

// open enters a preview, and gives its origin.
func (p previewer) open(id chat.ConversationID, port int) string {
	p.w.Helper()
	p.w.wantText(p.load(p.ticket(id, port), "same-site"), "200 OK", "url="+originOf(id, port)+`/"`)
	return originOf(id, port)
}

func (p previewer) socket(origin, from string) (*websocket.Conn, error) {
	options := &websocket.DialOptions{HTTPClient: p.client, HTTPHeader: http.Header{"Origin": {from}}}
	socket, _, err := websocket.Dial(p.w.Context(), origin+"/live", options) //nolint:bodyclose // the library closes it
	if err == nil {
		p.w.Cleanup(func() { _ = socket.CloseNow() })
	}
	return socket, err
}

func (w *world) wantEcho(socket *websocket.Conn, want bool) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.Context(), time.Second)
	defer cancel()
	_ = socket.Write(ctx, websocket.MessageText, []byte("ping")) // a failure shows in the read
	if _, said, err := socket.Read(ctx); (string(said) == "ping") != want {
		w.Errorf("the WebSocket said %q, with %v", said, err)
	}
}

func TestVIEW2APortIsListedAndItsServerSeesALocalBrowser(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.previewer("vic", account.Viewer)
		w.ask("{write first}")
		id := w.newest().ID
		w.wantText(w.agent.instructions, "Preview tab, if it outlives your turn")
		tab := "/threads/" + string(id) + "/preview"
		w.wantText(vic.get(tab), "Nothing listens on a port")
		w.listenOn(5173, echoRequest)
		w.wantText(vic.get(tab)+vic.get(tab+"/live"), "Port 5173", originOf(id, 5173))

		origin := vic.open(id, 5173)
		seen := vic.send("POST", origin+"/v1/a%2Fb?x=1;y", "Origin", origin, "Referer", origin+"/from",
			"Cookie", `a={"b"}; parley_session=planted`, "X-Forwarded-Access-Token", "proxy's", "Parley-Hops", "1")
		w.wantText(seen, "POST /v1/a%2Fb?x=1;y ", "Host: localhost:5173", "Origin: http://localhost:5173\r",
			"Referer: http://localhost:5173/from", "Cookie: a={\"b\"}\r")
		w.wantAbsent(seen, "parley_", "Parley-", "proxy's")

		socket, err := vic.socket(origin, origin)
		w.must(err)
		w.pass(pastWarm)
		w.wantEcho(socket, true)

		w.node.PreviewDomain = ""
		w.wantText(vic.get(tab), "preview_domain")
	})
}

func TestVIEW3ATicketOpensOnePreviewOnce(t *testing.T) {
	scenario(t, func(w *world) {
		vic, ben := w.previewer("vic", account.Viewer), w.previewer("ben", account.Viewer)
		w.listenOn(80, echoRequest)
		w.listenOn(81, echoRequest)
		w.ask("{write first}")
		other := w.newest().ID
		w.ask("{write first}")
		id := w.newest().ID
		origin := originOf(id, 80)
		w.wantText(vic.send("GET", origin+"/"), "401 Unauthorized")

		// A bookmark leads through the console and back.
		ticket := vic.location(vic.load(vic.location(vic.load(origin+"//a/b?c=d", "none")), "none"))
		for _, elsewhere := range []string{originOf(id, 81), originOf(other, 80)} {
			w.wantText(vic.load(strings.Replace(ticket, origin, elsewhere, 1), "none"), "401 Unauthorized")
		}
		entered := vic.load(ticket, "none")
		w.wantText(entered, "url="+origin+`//a/b?c=d"`, "Set-Cookie: __Host-parley_preview=", "HttpOnly; Secure")
		w.wantText(ben.load(ticket, "none"), "401 Unauthorized")
		w.wantText(vic.send("GET", origin+"/"), "200 OK")

		pass := regexp.MustCompile(`__Host-parley_preview=\w+`).FindString(entered)
		for _, elsewhere := range []string{originOf(id, 81), originOf(other, 80)} {
			w.wantText(ben.send("GET", elsewhere+"/", "Cookie", pass), "401 Unauthorized")
		}
		asSession := strings.Replace(pass, "preview", "session", 1)
		stranger := previewer{vic.visitor, &http.Client{Transport: vic.client.Transport}}
		w.wantText(stranger.send("GET", consoleURL+"/threads", "Cookie", asSession), "401 Unauthorized")

		late := ben.ticket(id, 80)
		w.pass(2 * time.Minute)
		w.wantText(ben.load(late, "none"), "401 Unauthorized")
		const age = "UPDATE tickets SET expires_at = expires_at - %d WHERE kind = 'preview_pass'"
		w.execute(fmt.Sprintf(age, ops.PreviewFor.Microseconds()))
		w.wantText(stranger.send("GET", origin+"/", "Cookie", pass), "401 Unauthorized")

		for query, problem := range map[string]string{
			"port=0": "from 1 to 65535", "port=65536": "from 1 to 65535", "port=80&path=@example.com": "path begins with",
		} {
			w.wantText(vic.load(consoleURL+"/threads/"+string(id)+"/preview/open?"+query, "none"), "422", problem)
		}
	})
}

// A service worker would be given each later request to its origin, with the ticket in its address.
func TestVIEW3APageGetsNoServiceWorker(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.previewer("vic", account.Viewer)
		w.listenOn(80, echoRequest)
		w.ask("{write first}")
		script := vic.open(w.newest().ID, 80) + "/worker.js"
		w.wantText(vic.send("GET", script), "200 OK")
		w.wantText(vic.send("GET", script, "Service-Worker", "script"), "403 Forbidden", "no service worker")
	})
}

func TestVIEW3APreviewEndsWithItsReadersAccess(t *testing.T) {
	for name, lose := range map[string]func(admin visitor, ben previewer, at string){
		"signed out": func(_ visitor, ben previewer, _ string) { ben.do("/sign-out") },
		"removed":    func(admin visitor, _ previewer, _ string) { admin.do("/people/remove", "name", "ben") },
		"no reader": func(admin visitor, _ previewer, at string) {
			admin.do("/access/revoke", "place", path.Base(at), "name", "ben")
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				ben, admin := w.previewer("ben", account.Member), w.visitor("ada", account.Admin)
				w.listenOn(80, echoRequest)
				at := admin.channel("hush", "private", "true", "roster", "echo")
				admin.say(at, "{write first}")
				begun, err := w.node.Store.ConversationsIn(w.Context(), path.Base(at), room.MainLine)
				w.must(err)
				id := begun[0].ID
				w.wantText(ben.load(consoleURL+"/threads/"+string(id)+"/preview/open?port=80", "none"), "403 Forbidden")
				admin.do("/access/grant", "place", path.Base(at), "name", "ben")
				origin := ben.open(id, 80)
				unspent := ben.ticket(id, 80)
				socket, err := ben.socket(origin, origin)
				w.must(err)
				w.wantEcho(socket, true)

				lose(admin, ben, at)
				w.wantAbsent(ben.send("GET", origin+"/")+ben.load(unspent, "none"), "200 OK")
				w.pass(5 * time.Second)
				w.wantEcho(socket, false)
			})
		})
	}
}

func TestVIEW4AnotherOriginCannotActOnAPreviewOrOnTheConsole(t *testing.T) {
	scenario(t, func(w *world) {
		ana := w.previewer("ana", account.Operator)
		w.listenOn(80, echoRequest)
		w.ask("{write first}")
		id := w.newest().ID
		origin, hostile := ana.open(id, 80), originOf(id, 81)
		for _, said := range [][]string{{"Sec-Fetch-Site", "same-site"}, {"Origin", hostile}, {"Origin", "null"}} {
			for _, method := range []string{"GET", "POST"} {
				w.wantText(ana.send(method, origin+"/", said...), "401 Unauthorized")
				w.wantText(ana.send(method, consoleURL+"/threads/"+string(id), said...), "403 Forbidden")
			}
		}
		if _, err := ana.socket(origin, hostile); err == nil {
			w.Error("another preview opened a WebSocket")
		}

		// A link from elsewhere stops at a question, and wakes nothing.
		asked := ana.load(ana.location(ana.load(origin+"/reset?all", "same-site")), "same-site")
		w.wantText(html.UnescapeString(asked), "Open the preview of port 80?", "path="+url.QueryEscape("/reset?all"))
		w.pass(pastWarm)
		ana.load(consoleURL+"/threads/"+string(id)+"/preview?wake=true", "same-site")
		w.wantSleeping(id, true)

		// Any host of the site can plant a cookie that has no prefix.
		own, _ := url.Parse(consoleURL)
		planted := strings.TrimPrefix(ana.client.Jar.Cookies(own)[0].String(), "__Host-")
		stranger := previewer{ana.visitor, &http.Client{Transport: ana.client.Transport}}
		w.wantText(stranger.send("GET", consoleURL+"/threads", "Cookie", planted), "401 Unauthorized")
		// Without a preview domain, that is a session from an earlier release.
		w.node.PreviewDomain = ""
		stranger.client.Transport = w
		w.wantText(stranger.send("GET", consoleURL+"/threads", "Cookie", planted), "200 OK")
	})
}

func TestVIEW4AnAnswerStaysWithinItsOrigin(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.previewer("vic", account.Viewer)
		w.listenOn(80, func(rw http.ResponseWriter, r *http.Request) {
			h := rw.Header()
			h["Set-Cookie"] = []string{
				"app=1; dOmain = parley.example; Path=/", "__Host-parley_preview=planted; Secure; Path=/",
				"= parley_session=planted",
			}
			h.Set("Clear-Site-Data", `"cookies"`)
			h.Set("X-Accel-Redirect", "/planted")
			h.Set("Cache-Control", "public, max-age=999")
			h.Set("Location", r.FormValue("to"))
			rw.WriteHeader(http.StatusEarlyHints)
			rw.WriteHeader(http.StatusFound)
		})
		w.ask("{write first}")
		id := w.newest().ID
		origin := vic.open(id, 80)
		for to, want := range map[string]string{
			"http://localhost:80/a?b": origin + "/a?b", "//127.0.0.1:81/": originOf(id, 81) + "/", "/a": "/a",
			"https://example.com:81/": "https://example.com:81/",
		} {
			answer := vic.send("GET", origin+"/?to="+url.QueryEscape(to))
			w.same(vic.location(answer), want)
			w.wantText(answer, "Set-Cookie: app=1; Path=/\r", "Cache-Control: private, no-cache\r", "frame-ancestors 'self'")
			w.wantAbsent(answer, "planted", "Clear-Site-Data")
		}
	})
}

func TestVIEW5OnlyOpeningAPreviewWakesItsConversation(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.previewer("vic", account.Viewer)
		w.ask("{write first}")
		id := w.newest().ID
		tab := "/threads/" + string(id) + "/preview"
		origin := vic.open(id, 80)
		w.pass(pastWarm)
		w.wantText(vic.get(tab), "asleep", "?wake=true")
		w.wantText(vic.send("GET", origin+"/ping")+vic.send("GET", origin+"/.parley/ready"), "503", "asleep")
		w.wantSleeping(id, true)

		w.wantText(vic.load(origin+"/", "none"), "503", "<h1>Nothing listens on port 80</h1>", "preview-wait.js")
		w.wantSleeping(id, false)
		w.wantText(vic.send("GET", origin+"/.parley/ready"), "503")
		w.listenOn(80, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		w.wantText(vic.send("GET", origin+"/.parley/ready"), "204")
		w.wantText(vic.load(origin+"/", "none"), "502", "gave no answer in plain HTTP")

		w.pass(pastWarm)
		w.wantSleeping(id, true)
		w.wantText(vic.get(tab+"?wake=true"), "Port 80")
	})
}

func TestVIEW6AHeldTurnHasNoPreview(t *testing.T) {
	scenario(t, func(w *world) {
		vic := w.previewer("vic", account.Viewer)
		w.listenOn(80, echoRequest)
		m := w.ask("{write first}")
		id := w.newest().ID
		origin := vic.open(id, 80)
		socket, err := vic.socket(origin, origin)
		w.must(err)
		w.reply(ana, m, "{wait 1m}")
		w.wantEcho(socket, false)
		w.wantText(vic.load(origin+"/", "none"), "503", "only its speaker may see")
		w.wantAbsent(vic.get("/threads/"+string(id)+"/preview"), "Port 80")
		w.pass(2 * time.Minute)
		w.wantText(vic.load(origin+"/", "none"), "200 OK")
	}, func(w *world) { w.settings.HoldAlways = true })
}
