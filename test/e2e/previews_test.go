package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"parley/internal/runtime/acp"
	"parley/internal/runtime/codex"
	"parley/test/servertest"
)

// serveByHand starts a server on port 8000, in the way that the agent is told to.
const serveByHand = `setsid nohup node -e 'http.createServer((_, r) => r.end("By hand")).listen(8000)' &> /dev/null &`

// previewed opens a preview without a browser, and gives its first page. Every request goes to the rig's own server.
func (r *rig) previewed(reader *servertest.Visitor, id string, port int) string {
	r.Helper()
	own := strings.TrimPrefix(r.server.URL, "http://")
	dial := func(_ context.Context, network, _ string) (net.Conn, error) { return net.Dial(network, own) }
	client := &http.Client{Jar: reader.Client.Jar, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	visitor := servertest.Visitor{URL: r.server.URL, Client: client}
	_, err := visitor.Get(fmt.Sprintf("/threads/%s/preview/open?port=%d", id, port))
	r.must(err)
	visitor.URL = strings.Replace(r.server.URL, "127.0.0.1", fmt.Sprintf("%d-%s.localhost", port, id), 1)
	page, err := visitor.Get("/")
	r.must(err)
	return page
}

// frontProxy stands before a server as a team's proxy does, and keeps the status of each attack that passes it.
type frontProxy struct {
	*httptest.Server
	mu       sync.Mutex
	statuses []int
}

func (f *frontProxy) serve(server *servertest.Server) {
	f.Config.Handler = &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			to, _ := url.Parse(server.URL)
			p.SetURL(to)
			p.Out.Host = p.In.Host
		},
		ModifyResponse: func(response *http.Response) error {
			f.mu.Lock()
			defer f.mu.Unlock()
			if strings.Contains(response.Request.URL.RawQuery, "attack") {
				f.statuses = append(f.statuses, response.StatusCode)
			}
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {},
	}
}

// readableCopy copies a folder to where a sandbox can mount it.
func readableCopy(t *testing.T, folder string) string {
	dir := filepath.Join(t.TempDir(), filepath.Base(folder))
	if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
		t.Fatal(err)
	}
	return dir
}

// signIn opens an account's sign-in link.
func (b *browser) signIn(r *rig, name string) {
	b.Helper()
	link, err := r.server.Invitation(name)
	r.must(err)
	b.open(link)
	b.click("button")
	b.has("#side")
}

// click stays in the same tab, also for a link that would open another.
func (b *browser) click(selector string) {
	b.Helper()
	b.has(selector)
	b.eval(fmt.Sprintf("(e => (e.removeAttribute('target'), e.click()))(document.querySelector(%q))", selector))
}

// One runtime is opencode, since it has a server of its own, which must not be listed.
func TestVIEW1VIEW4AHostilePageReachesNeitherTheConsoleNorAnotherPreview(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ runtime, console, more string }{
		"localhost": {codex.Name, "http://localhost", ""},
		"same site": {acp.OpenCodeRelease.Name, "https://parley.example", "preview_domain: preview.parley.example"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			front := &frontProxy{Server: httptest.NewUnstartedServer(nil)}
			console := fmt.Sprintf("%s:%d", c.console, front.Listener.Addr().(*net.TCPAddr).Port)
			pages := readableCopy(t, "testdata/preview")
			r := newRig(t, c.runtime, setUp{
				top:   fmt.Sprintf("public_url: %s\nusers: {ana: {role: owner}, mal: {role: member}}\n%s", console, c.more),
				agent: fmt.Sprintf("mounts: [%q]", pages),
			})
			front.serve(r.server)
			if c.more == "" {
				front.Start()
			} else {
				front.StartTLS()
			}
			t.Cleanup(front.Close)
			r.settled(r.ask("{{run setsid nohup node " + pages + "/server.js &> /dev/null & " +
				"until curl -s localhost:8002/asked; do sleep 0.1; done}}"))
			thread := console + "/threads/" + r.newest()

			b := newBrowser(t)
			b.signIn(r, "ana")
			var origins []string
			for _, port := range []string{"8002", "8001"} {
				b.open(thread + "/preview")
				b.until("document.querySelectorAll('.port').length === 2")
				b.click(".port[href$='" + port + "']")
				b.sees("A hostile page")
				origins = append(origins, b.eval("location.origin"))
			}
			sibling := origins[0]

			b.expectRefusals.Store(true)
			b.eval(fmt.Sprintf("document.cookie = 'own=1', plant(%q)", sessionOf(r, "mal")))
			b.eval(fmt.Sprintf("Promise.all([%q, %q, %q].map(attack)).then(ways => window.worked = ways.flat())",
				thread, thread+"/live", sibling+"/"))
			b.until("window.worked")
			if worked := b.eval("worked"); worked != "" {
				t.Errorf("these attacks worked: %s", worked)
			}
			front.wantRefusals(t)
			if cookies := b.eval("document.cookie"); cookies != "own=1" {
				t.Errorf("the page has the cookies %q", cookies)
			}
			b.eval("fetch('/asked').then(response => response.text()).then(text => window.asked = text)")
			b.until("window.asked?.includes('8001 GET /asked own=1')")
			if asked := b.eval("asked"); strings.Contains(asked, "parley") || strings.Contains(asked, "attack") {
				t.Errorf("the agent's server was asked:\n%s", asked)
			}

			b.eval(fmt.Sprintf("location = %q", sibling+"/reset"))
			b.sees("Open the preview of port 8002?")
			b.look("preview-question")
			b.open(thread)
			b.until("document.querySelector('.me b').textContent === 'ana' && !document.body.innerText.includes('planted')")
		})
	}
}

// wantRefusals checks that attacks have arrived, and that none was served. A redirect leads only to another refusal.
func (f *frontProxy) wantRefusals(t *testing.T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	count := map[int]int{}
	for _, status := range f.statuses {
		count[status]++
	}
	refused := count[http.StatusForbidden] + count[http.StatusUnauthorized] + count[http.StatusSeeOther]
	if refused < len(f.statuses) || refused < 21 {
		t.Errorf("the attacks were answered with %v", f.statuses)
	}
}

// sessionOf signs an account in past the proxy, and gives its cookie's value.
func sessionOf(r *rig, name string) string {
	link, err := r.server.Invitation(name)
	r.must(err)
	request, err := http.NewRequest(http.MethodPost, r.server.URL+link[strings.Index(link, "/sign-in/"):], nil)
	r.must(err)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	r.must(err)
	defer response.Body.Close()
	return response.Cookies()[0].Value
}
