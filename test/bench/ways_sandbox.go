package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"parley/internal/app/resource"
	"parley/test/servertest"
)

func browseFile(t *team) (attempts, error) {
	k, err := t.begin(byAPI, "talk", 0)
	if err != nil {
		return nil, err
	}
	return attempts{byConsole: showing(t.page("/threads/"+k.id+"/files?path="+t.browsed), "The Go Authors")}, nil
}

func downloadFile(t *team) (attempts, error) {
	k, err := t.begin(byAPI, "talk", 0)
	if err != nil {
		return nil, err
	}
	size := t.fileKiB << 10
	write := fmt.Sprintf("step run: yes 'A line of a long log.' | head -c %d > long.log", size)
	if _, err := k.exchange(write, "An answer.")(); err != nil {
		return nil, err
	}
	want := strings.Repeat("A line of a long log.\n", size/20)[:size]
	return attempts{byConsole: showing(t.page("/threads/"+k.id+"/file?path=long.log"), want)}, k.rest()
}

// checkOut gives the API's caller only the archive. The CLI also makes a clone of it.
func checkOut(t *team) (attempts, error) {
	k, err := t.begin(byAPI, "edit", t.edits)
	if err != nil {
		return nil, err
	}
	clone := func() (time.Duration, error) {
		dir := filepath.Join(t.server.Dir, "clone")
		defer os.RemoveAll(dir)
		took, err := showing(t.cli("checkout", k.id, dir), "parley/"+k.id)()
		if err != nil {
			return 0, err
		}
		changed, err := shell(context.Background(), dir, "git diff --shortstat")
		if err != nil {
			return 0, err
		}
		return took, mustHave(changed, fmt.Sprint(t.edits, " file"))
	}
	return attempts{byCLI: clone, byAPI: showing(t.get(k.apiPath("/checkout")), "PACK", "end\x00")}, nil
}

// prompt ends the shell's prompt.
const prompt = "$ "

func firstPrompt(t *team) (attempts, error) {
	k, err := t.begin(byAPI, "talk", 0)
	if err != nil {
		return nil, err
	}
	return attempts{
		byConsole: k.inSocket(byConsole, "", prompt), byCLI: k.promptInCLI, byAPI: k.inSocket(byAPI, "", prompt),
	}, nil
}

// runInTerminal opens a terminal for one command. The CLI has that piped in, and is timed until it ends.
func runInTerminal(t *team) (attempts, error) {
	k, err := t.begin(byAPI, "talk", 0)
	if err != nil {
		return nil, err
	}
	keys := fmt.Sprintf("seq -f 'Line %%g of the output.' %d\n", t.terminalLines)
	last := fmt.Sprintf("Line %d of", t.terminalLines)
	piped := func() (time.Duration, error) {
		defer time.Sleep(betweenActs)
		cmd := t.server.Command("shell", k.id)
		cmd.Stdin = strings.NewReader(keys)
		return showing(func() (string, error) { return output(cmd) }, last)()
	}
	return attempts{byConsole: k.inSocket(byConsole, keys, last), byCLI: piped, byAPI: k.inSocket(byAPI, keys, last)}, nil
}

// inSocket times a terminal's WebSocket from its opening until it has shown some words.
func (k *talk) inSocket(w way, keys, words string) attempt {
	path, header := k.apiPath("/terminal"), http.Header{"Authorization": {"Bearer " + k.token}}
	if w == byConsole {
		path, header = "/threads/"+k.id+"/terminal/socket", http.Header{"Origin": {k.server.URL}}
	}
	options := &websocket.DialOptions{HTTPClient: k.browser.Client, HTTPHeader: header}
	return func() (time.Duration, error) {
		defer time.Sleep(betweenActs)
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		began := time.Now()
		conn, _, err := websocket.Dial(ctx, k.server.URL+path, options) //nolint:bodyclose // Dial closes it
		if err != nil {
			return 0, err
		}
		defer conn.CloseNow() //nolint:errcheck // the timing is over
		if err := conn.Write(ctx, websocket.MessageBinary, []byte(keys)); err != nil {
			return 0, err
		}
		err = readUntil(ctx, conn, words)
		return time.Since(began), err
	}
}

func readUntil(ctx context.Context, conn *websocket.Conn, words string) error {
	var end string
	for !strings.Contains(end, words) {
		_, more, err := conn.Read(ctx)
		if err != nil {
			return fmt.Errorf("%q never came after %q: %w", words, end, err)
		}
		end = end[max(len(end)-200, 0):] + string(more)
		if err := wsjson.Write(ctx, conn, resource.TerminalControl{Shown: len(more)}); err != nil {
			return err
		}
	}
	return nil
}

func (k *talk) promptInCLI() (time.Duration, error) {
	defer time.Sleep(betweenActs)
	k.clear()
	cmd := k.server.Command("shell", k.id)
	cmd.Stdout, cmd.Stderr = k.screen, k.screen
	keyboard, err := cmd.StdinPipe()
	if err != nil {
		return 0, err
	}
	took, err := showing(func() (string, error) {
		if err := cmd.Start(); err != nil {
			return "", err
		}
		return k.await(prompt)
	})()
	if err != nil {
		return 0, err
	}
	fmt.Fprintln(keyboard, "exit")
	return took, cmd.Wait()
}

// openPreview follows the console's link, and then loads the page at the preview's own origin.
func openPreview(t *team) (attempts, error) {
	k, err := t.begin(byAPI, "serve", t.pageKiB<<10)
	if err != nil {
		return nil, err
	}
	origin := strings.Replace(t.server.URL, "127.0.0.1", "8000-"+k.id+".localhost", 1)
	tab := servertest.Visitor{URL: origin, Client: t.browser.Client}
	return attempts{byConsole: showing(func() (string, error) {
		if _, err := t.browser.Get("/threads/" + k.id + "/preview/open?port=8000"); err != nil {
			return "", err
		}
		return tab.Get("/")
	}, strings.Repeat("<p>A page.", t.pageKiB<<10/10))}, nil
}
