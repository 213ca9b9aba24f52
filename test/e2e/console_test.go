package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"parley/internal/runtime/claude"
	"parley/test/scripted"
)

const hostile = `<img src=x onerror="window.pwned=1"><script>window.pwned=1</script>`

// One journey, by keyboard alone, since a browser is slow to start.
func TestAUTH5ROOM1ADMIN11FromTheFirstSignInThroughEveryPage(t *testing.T) {
	t.Parallel()
	bank, bankURL := serveBank(t)
	r := newRig(t, claude.Name,
		setUp{top: fmt.Sprintf("mcp: {bank: {url: %q, %s}}", bankURL, shared), agent: "mcp: [bank]", second: true})
	r.edit(`anthropic: {api_key: "${MODEL_KEY}",`, "anthropic: {", "is reloaded")
	base, owner := r.server.URL, newBrowser(t)

	owner.open(regexp.MustCompile(`http://\S+/sign-in/\w+`).FindString(r.server.Log()))
	owner.look("sign-in")
	owner.tabTo("[name=name]")
	owner.keys("ana\r")
	owner.sees("Get your first answer")
	owner.look("welcome")
	owner.tabTo("[name=key]")
	owner.keys("sk-a-wrong-key\r")
	owner.sees("refused this key")
	owner.eval("document.activeElement.select()")
	owner.keys(scripted.Key + "\r")
	owner.sees("No orders.")

	owner.open(base + "/people")
	owner.tabTo("main [name=name]")
	owner.keys("ben\r")
	owner.has("dialog input")
	owner.look("people")
	guest := newBrowser(t)
	guest.open(owner.eval("document.querySelector('dialog input').value"))
	guest.tabTo("button")
	guest.keys("\r")
	guest.sees("Where everyone talks")

	// Both see it stream, and a reload loses nothing.
	owner.open(base)
	owner.tabTo(".composer textarea")
	owner.keys("@ec\t")
	owner.until("document.activeElement.value === '@echo '")
	owner.post("{{say The first half, }} {{pause}} {{say and **the second**.}}")
	guest.has(".live .prose")
	owner.keys("a draft")
	owner.do(chromedp.Reload())
	owner.until("document.querySelector('.live .prose').innerText.includes('The first half') && " +
		"document.querySelector('.composer textarea').value === 'a draft'")
	r.model.Resume()
	for _, b := range []*browser{owner, guest} {
		b.until("[...document.querySelectorAll('.answer .prose')].map(e => e.innerText).join() === 'The first half, and " +
			"the second.'")
	}
	guest.post("{{say Going on.}} {{hang}}")
	guest.has("[data-stop]")
	guest.keys("\x1b")
	owner.sees("Stopped.")

	// Markup stays text, in a message, a file's name, a tool's output and an answer.
	guest.eval(fmt.Sprintf(`(files => { files.items.add(new File(['<script>window.pwned=1</script>'], %q));
		document.dispatchEvent(new DragEvent('drop', {dataTransfer: files})) })(new DataTransfer)`,
		"<img src=x onerror=pwned=1>.html"))
	guest.has(".staged li")
	guest.post("[x](javascript:pwned=1) ![y](https://example.com/y.png) {{run cat /agent/turn/*/* | tee page.html; " +
		"echo '" + hostile + "'}}")
	owner.sees("Output: <script>window.pwned=1</script>")
	owner.until("!document.querySelector('.live')")
	guest.post("{{say ```go\nfunc main() { println(\"hi\", 1) } // ok\n```\n\n| Name | Size |\n|---|--:|\n| a | 1 |}}")
	owner.has(".answer pre .t-kd")
	owner.has(".answer table")
	owner.look("room")

	guest.post(pay)
	owner.tabTo("[value*=':edit:']")
	owner.look("room-approval")
	owner.keys("\r")
	owner.tabTo("dialog [name='f.amount']")
	owner.keys("5000\r")
	owner.sees("That does not fit")
	owner.look("form")
	id, room := gjson.Get(r.parley("approvals", "--json"), "approvals.0.id").Str, owner.eval("location.pathname")
	owner.open(base + "/approvals")
	owner.look("approvals")
	owner.open(base + "/approvals/" + id)
	owner.look("approval")
	owner.wholeOnAPhone(".bar h1")
	owner.tabTo("[name='f.amount']")
	owner.keys("7")
	owner.tabTo("[value=edit]")
	owner.keys("\r")
	guest.sees("who changed amount")
	r.until("it is paid", func() bool {
		return slices.Equal(bank.Payments(), []string{`{"amount":7,"to":"kim@example.com"}`})
	})
	guest.until("!document.querySelector('.live')")

	// A huddle, with a stand-in for the browser's speech service.
	guest.tabTo("[aria-label='Begin a huddle']")
	guest.keys("\r")
	guest.has("#listen:not([hidden])")
	guest.eval(`(window.SpeechRecognition ?? webkitSpeechRecognition).prototype.start = function () { ` +
		`this.onresult({results: [[{transcript: '{{say Heard.}}'}]]}) }`)
	guest.tabTo("#listen")
	guest.keys("\r")
	guest.has(".answer")
	guest.look("huddle")

	owner.open(base + "/rooms")
	owner.tabTo("main [name=name]")
	owner.keys(`<img src=x onerror=pwned=1>` + "\t" + `"><img src=x>` + "\t" + hostile + "\r")
	owner.has(".composer")
	owner.look("hostile")
	r.settled(r.ask("{{say In Slack.}}"))
	conversation := "/threads/" +
		gjson.Get(r.parley("threads", "--json"), `threads.#(place=="#general")#|#(surface=="room").id`).Str
	r.parley("budget", path.Base(conversation), "1234.56")
	audited := r.parley("audit", "--action", "budget", "--who", "OWNER", "--about", "1234")
	if strings.Count(audited, "\n") != 2 {
		t.Errorf("want a heading and one entry:\n%s", audited)
	}
	owner.open(base + conversation)
	owner.wholeOnAPhone("#facts small")
	owner.open(base + "/spend")
	owner.wholeOnAPhone(".bar h1, .totals b, .amount, .daily td")
	for name, page := range map[string][2]string{
		"settings": {room + "/settings", "Who can read it"}, "threads": {"/threads", "slack"},
		"conversation": {conversation, "You are watching"},
		"diff":         {conversation + "/changes", "<script>"}, "agents": {"/agents", "listening since"},
		"channels": {"/channels", "#general"},
		"logins":   {"/logins", "working"}, "access": {"/access", "Grant access"}, "spend": {"/spend", "ben"},
		"budgets": {"/budgets", "has room"},
		"audit":   {"/audit", "with changes to amount"},
		"why":     {"/why?message=x", "has not received"}, "search": {"/search?q=pwned", "<script>"},
		"missing": {"/rooms/none", "no such room"},
	} {
		owner.open(base + page[0])
		owner.sees(page[1])
		owner.look(name)
	}

	for status, header := range map[int][2]string{http.StatusForbidden: {"Sec-Fetch-Site", "cross-site"},
		http.StatusMisdirectedRequest: {"Host", "rebound.example"}} {
		req, _ := http.NewRequest(http.MethodPost, base+room, nil)
		req.Header.Set(header[0], header[1])
		req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
		resp, err := http.DefaultClient.Do(req)
		r.must(err)
		resp.Body.Close()
		if resp.StatusCode != status {
			t.Errorf("%s gave %s", header, resp.Status)
		}
	}
}
