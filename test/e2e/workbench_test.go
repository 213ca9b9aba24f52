package e2e

import (
	"fmt"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"parley/internal/runtime/claude"
	"parley/test/scripted"
)

// site is a page whose heading comes from a module that Vite can replace in place.
const site = `mkdir web; cd web; echo .vite > .gitignore
	echo '<!doctype html><title>Shop</title><h1></h1><script type="module" src="main.js"></script>' > index.html
	echo "document.querySelector('h1').textContent = 'Open on weekdays'; import.meta.hot.accept()" > main.js`

// findVite gives the folder in which `make test` has installed Vite.
func findVite(t *testing.T) string {
	dir, err := filepath.Abs("../../.tools/vite-8.4.6")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		t.Fatalf("Vite is not installed; run `make test`: %v", err)
	}
	return dir
}

// One journey, since a browser is slow to start.
func TestDIFF7DIFF8VIEW2VIEW5SHELL6SHELL7FromSlackToTheDiffAPreviewATerminalAndAComment(t *testing.T) {
	t.Parallel()
	host, repos := withDevelop(t)
	host.Run(fmt.Sprintf("git clone -q -b dev . %s; cd %[1]s; %s; git add .; git commit -qm site; git push -q",
		t.TempDir(), site))
	// The proxy keeps the console's address through a restart.
	front := &frontProxy{Server: httptest.NewUnstartedServer(nil)}
	console := fmt.Sprintf("http://localhost:%d", front.Listener.Addr().(*net.TCPAddr).Port)
	vite := findVite(t)
	r := newRig(t, claude.Name, setUp{
		top: "public_url: " + console + "\nusers: {you: {role: owner}}",
		agent: fmt.Sprintf("%s\n    mounts: [%q]\n    services: {web: {run: %q, ready: curl -s localhost:5173}}",
			repos, vite, "node "+vite+"/node_modules/vite/bin/vite.js web"),
	})
	front.serve(r.server)
	front.Start()
	t.Cleanup(front.Close)
	r.slack.Unlimited()
	root := r.ask(changeFiveFiles)
	you := newBrowser(t)
	you.signIn(r, "you")
	r.settled(root)

	you.open(gjson.GetBytes(r.app.Posts(root)[0].Blocks, `#(type=="actions").elements.0.url`).Str)
	readTheDiff(you)
	watchThePreview(you, r, root)
	useTheTerminalAndTheFiles(you, r, root)

	you.open(console + "/threads")
	you.tabTo("main [name=text]")
	you.eval(fmt.Sprintf("document.execCommand('insertText', false, %q)", changeFiveFiles))
	you.keys("\r")
	commentOnALine(you, r)
}

const changeFiveFiles = "{{run sed -i 's/Hello, %s/Hello, %s!/' internal/greet/greet.go; sed -i s/^/n/ numbers; " +
	"git mv AGENTS.md NOTES.md; echo 'go test ./...' | tee internal/check.sh; chmod +x internal/check.sh; rm blob}}"

func readTheDiff(you *browser) {
	you.sees("5 files, +602 −601")
	you.sees("To comment, go to")
	you.has(".added .t-k")
	you.click(".tree a:last-child[data-status=modified]")
	you.has("[data-path=numbers] .lines")
}

// watchThePreview ends with the conversation woken by its preview, on the Preview tab.
func watchThePreview(you *browser, r *rig, root message) {
	you.click(".page-tabs [href$=preview]")
	you.sees("Port 5173")
	you.look("preview")
	tab := you.eval("location.href")
	you.click(".port")
	you.sees("Open on weekdays")
	preview := you.eval("location.origin")
	you.eval("window.unreloaded = true")
	r.followUp(root, "{{run sed -i s/weekdays/Sundays/ web/main.js}}")
	you.sees("Open on Sundays")
	you.until("window.unreloaded")

	you.open("about:blank")
	r.must(r.server.Stop())
	r.start()
	you.open(tab)
	you.sees("The conversation is asleep")
	you.look("preview-asleep")
	you.open(preview)
	you.sees("Open on Sundays")

	// The page of a port with nothing behind it gives way to the server that the agent then starts.
	you.open(strings.Replace(preview, "5173", "8000", 1))
	you.sees("Nothing listens on port 8000")
	you.look("preview-nothing")
	r.followUp(root, "{{run "+serveByHand+"}}")
	you.sees("By hand")
	you.open(tab)
}

func commentOnALine(you *browser, r *rig) {
	you.sees("Output: go test")
	r.until("the changes are stored", func() bool { return strings.Contains(r.parley("diff", r.newest()), "check.sh") })
	you.click(".page-tabs [href$=changes]")
	you.tabTo("[data-path$='greet.go'] .lines")
	you.keys(strings.Repeat(kb.ArrowDown, 5) + "\r")
	you.keys("Too loud. {{run sed -i s/!/./ internal/greet/greet.go}}")
	// A draft outlasts the page.
	you.open(you.eval("location.href"))
	you.has("[data-path$='greet.go'] .comment")
	you.look("changes")
	you.tabTo("#review .primary")
	you.keys("\r")
	you.sees("Comments on the changes")
	r.until("the agent has acted", func() bool {
		return strings.Contains(r.parley("diff", r.newest(), "--turn", "last"), `+	return fmt.Sprintf("Hello, %s.", name)`)
	})
	all := r.model.Requests()
	r.wantText(all[len(all)-2].New(scripted.User), "internal/greet/greet.go:7\n", "Too loud.")
}
