package host

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"parley/internal/surface/github"
)

// handOff takes a person's browser to GitHub with a manifest, and takes the code that the browser comes back with.
// A browser on this machine uses a server on loopback. Any other gets the page as an address, and the person pastes
// the address to which GitHub sends it.
type handOff struct {
	// link and portable both lead to the page.
	link, portable string

	state  string
	server *http.Server
	// redeem returns the page to go on to. An unsavedApp means that the code is spent all the same.
	redeem func(code string) (next string, _ error)

	// mu is held while a code is redeemed.
	mu            sync.Mutex
	taken, closed bool
	next          string
	err           error
}

// GitHub takes a manifest only in a form's post.
var manifestPage = template.Must(template.New("").Parse(`<!doctype html><title>Parley</title>` +
	`<form method="post" action="{{.Action}}"><input type="hidden" name="manifest" value="{{.Manifest}}">` +
	`<button>Continue to GitHub</button></form>`))

func startHandOff(m github.Manifest, site string, redeem func(string) (string, error)) (*handOff, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	root := "http://" + listener.Addr().String()
	h := &handOff{state: rand.Text(), redeem: redeem}
	m.Redirect, m.State = root+"/made", h.state
	action, manifest := m.Form(site)
	var page strings.Builder
	if err := manifestPage.Execute(&page, struct{ Action, Manifest string }{action, manifest}); err != nil {
		listener.Close()
		return nil, err
	}
	// The page has the state in it, so the machine's other users must not find it.
	h.link = root + "/" + h.state
	h.portable = "data:text/html;base64," + base64.StdEncoding.EncodeToString([]byte(page.String()))

	mux := http.NewServeMux()
	mux.HandleFunc("GET /"+h.state, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write([]byte(page.String()))
	})
	mux.HandleFunc("GET /made", h.serveReturn)
	h.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = h.server.Serve(listener) }() // without the server, the address can still be pasted
	return h, nil
}

func (h *handOff) isOurs(query url.Values) bool {
	return subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(h.state)) == 1
}

func (h *handOff) serveReturn(w http.ResponseWriter, r *http.Request) {
	if !h.isOurs(r.URL.Query()) {
		http.Error(w, "This address is not from the `parley init` that is running.", http.StatusForbidden)
		return
	}
	next, err := h.take(r.URL.Query().Get("code"))
	switch {
	case err != nil:
		http.Error(w, err.Error()+"\nReload this page to try again.", http.StatusBadGateway)
	case next == "":
		http.Error(w, "The app could not be saved. Press Enter in the terminal.", http.StatusInternalServerError)
	default:
		http.Redirect(w, r, next, http.StatusSeeOther)
	}
}

// accept checks an answer at the terminal: nothing if the browser has come back, else an address or a code.
func (h *handOff) accept(answer string) error {
	code := answer
	if _, rest, isAddress := strings.Cut(answer, "?"); isAddress {
		query, _ := url.ParseQuery(rest)
		code = query.Get("code")
		if code == "" {
			return errors.New(`that address has no code; copy the one that comes after "Create GitHub App"`)
		}
		if !h.isOurs(query) {
			return errors.New("that address is from another run; if you made that app yourself, paste only its code")
		}
	}
	_, err := h.take(code)
	return err
}

// take redeems the first code that works. It gives no next page for an app that could not be saved.
func (h *handOff) take(code string) (next string, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.taken:
		return h.next, nil
	case h.closed:
		return "", errors.New("`parley init` has ended; run it again, and paste the code in this page's address")
	case code == "" && h.err != nil:
		return "", h.err
	case code == "":
		return "", errors.New("no browser has come back from GitHub; create the app, or paste the address")
	}
	next, h.err = h.redeem(code)
	switch {
	case h.err == nil:
		h.next = next
	case !errors.As(h.err, new(unsavedApp)):
		return "", h.err
	}
	h.taken = true
	return h.next, nil
}

// close waits for a code that is being redeemed. It reports whether a code was taken, and then how the saving went.
func (h *handOff) close() (taken bool, _ error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	h.server.Close()
	return h.taken, h.err
}
