package git

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Grant lets one turn use the repositories.
type Grant struct {
	// Current gives a repository as it is configured now, since it may have been taken away or given a new token.
	// It decides whether the thread may use the URL, which is a repository's own or what a pattern's Match gives.
	Current func(ctx context.Context, url string) (Repo, error)
	// Tracker knows the conversation's branches.
	Tracker Tracker
	// Permit decides an update that is not denied outright, and may wait for a person.
	// An error's text goes to the agent.
	Permit func(ctx context.Context, r Repo, p Push) error
	// ForWorkflows gives the credentials for one permitted update that changes workflow files, and what ends them.
	// An error's text goes to the agent.
	ForWorkflows func(ctx context.Context, r Repo) (_ Repo, revoke func(), _ error)
	// Authors says whose a commit in a repository is. It may be nil.
	Authors func(ctx context.Context, url string) (Authors, error)
	// Refreshed has the repositories that are fetched with no call to their hosts. It is for a turn's own preparation.
	Refreshed []Refresh
	// Failed is told why a repository could not be used. The error may name paths and hosts.
	Failed func(error)
}

// ErrRepoRemoved is what Current says of a repository that the agent no longer has.
var ErrRepoRemoved = errors.New("the repository was taken away")

// RefusedError is what Current says of a repository that the thread may not use. Its text goes to the agent.
type RefusedError string

func (e RefusedError) Error() string { return string(e) }

// tokenHeader is not Authorization, since git keeps the header when it is sent on to a host, which would refuse it.
const tokenHeader = "Parley-Token"

// Server serves git's smart HTTP, and Git LFS, to one sandbox.
type Server struct {
	token     string
	entrances entrances
	mirrors   *Mirrors
	// slots bounds the git processes that one sandbox has outside.
	slots chan struct{}
	// transfers bounds its calls of Git LFS.
	transfers chan struct{}
	// sources has a key for each reader whose credentials have been seen to work, with the folder of its mirror.
	sources sync.Map

	mu    sync.RWMutex
	grant *Grant
	// turn ends when the grant is revoked.
	turn context.Context
	// offers and uploads last as long as the grant.
	offers  *offers
	uploads *uploads
}

// New returns a server for callers that hold token. repos has the repositories, and then the patterns.
func New(token string, repos []Repo, mirrors *Mirrors) *Server {
	return &Server{
		token:     token,
		entrances: entrancesOf(repos),
		mirrors:   mirrors,
		slots:     make(chan struct{}, 4),
		transfers: make(chan struct{}, maxTransfers),
	}
}

// Grant lets requests through until revoke, which ends them.
func (s *Server) Grant(g Grant) (revoke func()) {
	ctx, cancel := context.WithCancel(context.Background())
	waiting := &uploads{mirrors: s.mirrors, waiting: map[storedAt]upload{}}
	set := func(g *Grant) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.grant = g
		s.turn = ctx
		s.offers = &offers{}
		s.uploads = waiting
	}
	set(&g)
	return func() {
		cancel()
		set(nil)
		waiting.dropAll()
	}
}

// route matches an entrance's number, what follows its beginning in the URL, and the call.
var route = regexp.MustCompile(`^/(\d+)/` + stem + `(.*?)/+(` + gitCalls + `|` + lfsCalls + `|` + authorsCall + `)$`)

const (
	gitCalls = `info/refs|git-upload-pack|git-receive-pack`
	// A .lfsconfig may give the repository's own SSH address as the store, and git-lfs then adds no "info/lfs".
	lfsCalls = `(?:info/lfs/)?objects/(?:batch|[0-9a-f]{64})|info/lfs/locks.*`
)

func isLFS(call string) bool { return call != "info/refs" && !strings.HasPrefix(call, "git-") }

// refuse says why a call is not served, in the form that its caller shows.
func refuse(w http.ResponseWriter, r *http.Request, reason string, status int) {
	if strings.HasPrefix(r.Header.Get("Accept"), lfsJSON) {
		writeLFS(w, status, &lfsError{status, reason})
		return
	}
	http.Error(w, reason, status)
}

// request is one call from git.
type request struct {
	Grant
	mirror
	offers  *offers
	uploads *uploads

	ctx context.Context
	w   http.ResponseWriter
	r   *http.Request
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if subtle.ConstantTimeCompare([]byte(r.Header.Get(tokenHeader)), []byte(s.token)) != 1 {
		refuse(w, r, "That is not this sandbox's token.", http.StatusForbidden)
		return
	}
	if s.grant == nil {
		refuse(w, r, "No turn is running.", http.StatusForbidden)
		return
	}
	path := route.FindStringSubmatch(r.URL.EscapedPath())
	if path == nil {
		http.NotFound(w, r)
		return
	}
	number, suffix, call := path[1], path[2], path[3]
	i, err := strconv.Atoi(number)
	if err != nil || i >= len(s.entrances) {
		http.NotFound(w, r)
		return
	}
	typed := s.entrances[i].typed + suffix
	url, found := s.entrances.find(typed)
	switch {
	case !found:
		sendOn(w, r, typed, call)
	case call == authorsCall:
		s.answerAuthors(w, r, url)
	default:
		s.serve(w, r, url, call)
	}
}

// sendOn answers a call for another repository, whose URL merely begins the same. The egress proxy judges that.
func sendOn(w http.ResponseWriter, r *http.Request, url, call string) {
	if !parseAddress(url).isHTTP() {
		refuse(w, r, "That is not one of this agent's repositories.", http.StatusForbidden)
		return
	}
	w.Header().Set("Location", url+"/"+call+"?"+r.URL.RawQuery)
	w.WriteHeader(http.StatusTemporaryRedirect)
}

// serve answers a call for one repository, once there is a slot for it. The end of the turn cuts the call off.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, url, call string) {
	repo, err := s.grant.Current(r.Context(), url)
	if errors.Is(err, ErrRepoRemoved) {
		refuse(w, r, "This agent no longer has that repository.", http.StatusForbidden)
		return
	}
	if refusal, refused := errors.AsType[RefusedError](err); refused {
		refuse(w, r, string(refusal), http.StatusForbidden)
		return
	}
	if err != nil {
		s.grant.Failed(err)
		refuse(w, r, "The repository's host gave Parley no token. It may be down.", http.StatusBadGateway)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	conn := http.NewResponseController(w)
	stop := context.AfterFunc(s.turn, func() {
		cancel()
		// The connection may be gone already.
		_ = conn.SetReadDeadline(time.Now())
		_ = conn.SetWriteDeadline(time.Now())
	})
	defer stop()
	slots := s.slots
	if isLFS(call) {
		slots = s.transfers
	}
	select {
	case slots <- struct{}{}:
		defer func() { <-slots }()
	case <-ctx.Done():
		return
	}
	q := request{Grant: *s.grant, mirror: s.mirrors.of(repo), offers: s.offers, uploads: s.uploads, ctx: ctx, w: w, r: r}
	if isLFS(call) {
		q.answerLFS(call)
		return
	}
	s.answer(q, url, call)
}

// reader is a series of calls that one mirror serves.
type reader struct {
	url       string
	tipWillDo bool
}

// answer sends a call to the fetch or the push that it is a part of.
func (s *Server) answer(q request, url, call string) {
	listing := call == "info/refs"
	service := call
	if listing {
		service = q.r.URL.Query().Get("service")
	}
	if service != "git-upload-pack" && service != "git-receive-pack" {
		http.Error(q.w, "Only git's smart protocol is served.", http.StatusForbidden)
		return
	}
	fetches := service == "git-upload-pack"
	key := reader{url: url, tipWillDo: fetches && q.r.UserAgent() == tipAgent}
	dir, seen := s.sources.Load(key)
	if listing || !seen {
		source, err := q.source(fetches, key.tipWillDo)
		if err != nil {
			s.sources.Delete(key)
			q.fail(err)
			http.Error(q.w, unreadable, http.StatusBadGateway)
			return
		}
		dir = source.dir
		s.sources.Store(key, dir)
	}
	q.dir = dir.(string)
	if listing {
		q.w.Header().Set("Content-Type", "application/x-"+service+"-advertisement")
		fmt.Fprint(q.w, packet("# service="+service+"\n"), flush)
	} else {
		q.w.Header().Set("Content-Type", "application/x-"+service+"-result")
	}
	switch {
	case fetches:
		q.fail(q.fetch(listing))
	case listing:
		q.fail(q.listForPush())
	default:
		q.fail(q.push())
	}
}

const unreadable = "Parley cannot read that repository. " +
	"Its host may be down, or the owner must correct its URL or token."

// fail reports an error, unless it is nil or the request has been cut off.
func (q request) fail(err error) {
	if err != nil && q.ctx.Err() == nil {
		q.Failed(fmt.Errorf("%s: %w", q.URL, err))
	}
}
