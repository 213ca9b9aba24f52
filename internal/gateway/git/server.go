package git

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"
)

// Grant lets one turn use the repositories.
type Grant struct {
	// Current gives a repository as it is configured now, since it may have been taken away or given a new token.
	Current func(ctx context.Context, url string) (Repo, error)
	// Tracker knows the conversation's branches.
	Tracker Tracker
	// Permit decides an update that is not denied outright, and may wait for a person. An error's text goes to the agent.
	Permit func(ctx context.Context, r Repo, p Push) error
	// Failed is told why a repository could not be used. That may name paths and hosts.
	Failed func(error)
}

// ErrTaken is what Current says of a repository that the agent no longer has.
var ErrTaken = errors.New("the repository was taken away")

// Server serves git's smart HTTP to one sandbox.
type Server struct {
	token   string
	repos   []Repo
	mirrors *Mirrors
	// slots bounds the git processes that one sandbox has outside.
	slots chan struct{}
	// readable holds the URLs that this sandbox's credentials have been seen to read.
	readable sync.Map

	mu    sync.RWMutex
	grant *Grant
	turn  context.Context
}

// New returns a door for callers that hold token.
func New(token string, repos []Repo, mirrors *Mirrors) *Server {
	return &Server{token: token, repos: repos, mirrors: mirrors, slots: make(chan struct{}, 4)}
}

// Grant lets requests through until revoke, which ends them.
func (d *Server) Grant(g Grant) (revoke func()) {
	ctx, cancel := context.WithCancel(context.Background())
	set := func(g *Grant) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.grant, d.turn = g, ctx
	}
	set(&g)
	return func() {
		cancel()
		set(nil)
	}
}

var route = regexp.MustCompile(`^/(\d+)/` + stem + `(.*?)/+(info/refs|git-upload-pack|git-receive-pack)$`)

// request is one call from git.
type request struct {
	Grant
	mirror
	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request
}

func (d *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	path := append(route.FindStringSubmatch(r.URL.Path), "", "", "", "")
	i, err := strconv.Atoi(path[1])
	switch {
	case subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.token)) != 1:
		http.Error(w, "That is not this sandbox's token.", http.StatusForbidden)
	case d.grant == nil:
		http.Error(w, "No turn is running.", http.StatusForbidden)
	case err != nil || i >= len(d.repos):
		http.NotFound(w, r)
	case path[2] != "" && path[2] != ".git":
		// It is another repository, whose URL merely begins the same. That is for the proxy to judge.
		w.Header().Set("Location", d.repos[i].prefix()+path[2]+"/"+path[3]+"?"+r.URL.RawQuery)
		w.WriteHeader(http.StatusFound)
	default:
		d.serve(w, r, d.repos[i].URL, path[3])
	}
}

func (d *Server) serve(w http.ResponseWriter, r *http.Request, url, call string) {
	repo, err := d.grant.Current(r.Context(), url)
	if errors.Is(err, ErrTaken) {
		http.Error(w, "This agent no longer has that repository.", http.StatusForbidden)
		return
	} else if err != nil {
		d.grant.Failed(err)
		http.Error(w, "The repository's host gave Parley no token. It may be down.", http.StatusBadGateway)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	conn := http.NewResponseController(w)
	defer context.AfterFunc(d.turn, func() {
		cancel()
		_, _ = conn.SetReadDeadline(time.Now()), conn.SetWriteDeadline(time.Now()) // it may be gone already
	})()
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-ctx.Done():
		return
	}

	q := request{*d.grant, d.mirrors.of(repo), ctx, w, r}
	service, listing := call, call == "info/refs"
	if listing {
		service = r.URL.Query().Get("service")
	}
	if service != "git-upload-pack" && service != "git-receive-pack" {
		http.Error(w, "Only git's smart protocol is served.", http.StatusForbidden)
		return
	}
	if _, seen := d.readable.Load(url); listing || !seen {
		if _, err := q.Tracker.update(ctx, repo); err != nil {
			d.readable.Delete(url)
			q.fail(err)
			http.Error(w, "Parley cannot read that repository. Its host may be down, or the owner must correct its URL or token.", http.StatusBadGateway)
			return
		}
		d.readable.Store(url, true)
	}
	if w.Header().Set("Content-Type", "application/x-"+service+"-result"); listing {
		w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
		fmt.Fprint(w, packet("# service="+service+"\n"), flush)
	}
	switch {
	case service == "git-upload-pack":
		q.fail(q.fetch(listing))
	case listing:
		q.fail(q.listForPush())
	default:
		q.fail(q.push())
	}
}

func (q request) fail(err error) {
	if err != nil && q.ctx.Err() == nil {
		q.Failed(fmt.Errorf("%s: %w", q.URL, err))
	}
}
