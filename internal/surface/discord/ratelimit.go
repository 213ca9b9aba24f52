package discord

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"parley/internal/surface"
)

const (
	// A burst and a second's calls together stay under the 50 that Discord allows a bot in a second.
	callsPerSecond, callBurst = 30, 15
	// longestHold is how long a call waits for its bucket. One that would wait longer is Throttled, and is not sent.
	longestHold = 5 * time.Second
	// keptBuckets is how many buckets there may be before the idle ones are dropped.
	keptBuckets = 1000
)

// paced keeps the bot's calls within the global limit. It lies below the breaker, so a call that is not sent waits for
// nothing.
type paced struct {
	next http.RoundTripper
	rate *rate.Limiter
}

func withPace(env surface.Env) surface.Env {
	env.Transport = paced{cmp.Or(env.Transport, http.DefaultTransport), rate.NewLimiter(callsPerSecond, callBurst)}
	return env
}

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	// Downloads and the answers to interactions have no token, and do not count.
	if r.Header.Get("Authorization") == "" {
		return p.next.RoundTrip(r)
	}
	if err := p.rate.Wait(r.Context()); err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	return p.next.RoundTrip(r)
}

// route is a kind of call, on the channel or the server for which Discord counts it.
type route struct{ kind, resource string }

var (
	idInPath       = regexp.MustCompile(`/\d+`)
	resourceInPath = regexp.MustCompile(`^/(?:channels|guilds)/\d+`)
)

func routeOf(method, path string) route {
	path, _, _ = strings.Cut(path, "?")
	return route{kind: method + " " + idInPath.ReplaceAllString(path, "/ID"), resource: resourceInPath.FindString(path)}
}

// bucket is what Discord last said of a limit. While nothing is known, one call goes at a time.
type bucket struct {
	limit, remaining, inFlight int
	resetAt                    time.Time
}

// room is how many more calls may go now.
func (b *bucket) room(now time.Time) int {
	if now.Before(b.resetAt) {
		return b.remaining - b.inFlight
	}
	return max(b.limit, 1) - b.inFlight
}

// limiter holds back the calls that Discord would refuse, since it bans an address that makes many of those.
type limiter struct {
	mu sync.Mutex
	// names has Discord's name for the bucket of each kind of call. Several kinds may share a bucket.
	names   map[string]string
	buckets map[route]*bucket
	// pausedUntil is set when Discord says that the global limit is reached.
	pausedUntil time.Time
	// answered is closed and replaced at each response.
	answered chan struct{}
}

func newLimiter() *limiter {
	return &limiter{names: map[string]string{}, buckets: map[route]*bucket{}, answered: make(chan struct{})}
}

// do makes a call once the limits allow it.
func (l *limiter) do(ctx context.Context, r route, call func() (surface.Reply, error)) (surface.Reply, error) {
	b, err := l.await(ctx, r)
	if err != nil {
		return surface.Reply{}, err
	}
	var reply surface.Reply
	defer func() { l.release(b, r, reply) }()
	reply, err = call()
	return reply, err
}

func heldBack(wait time.Duration) error {
	why := errors.New("not sent, because of Discord's rate limit")
	return &surface.Error{Fault: surface.Throttled, RetryAfter: max(wait, time.Second), Err: why}
}

// await takes a place in the route's bucket.
func (l *limiter) await(ctx context.Context, r route) (*bucket, error) {
	giveUpAt := time.Now().Add(longestHold)
	for {
		b, opensAt, answered := l.take(r)
		if b != nil {
			return b, nil
		}
		if opensAt.After(giveUpAt) || !time.Now().Before(giveUpAt) {
			return nil, heldBack(time.Until(opensAt))
		}
		select {
		case <-answered:
		case <-time.After(time.Until(cmp.Or(opensAt, giveUpAt))):
		case <-ctx.Done():
			return nil, heldBack(time.Until(opensAt))
		}
	}
}

// take returns the bucket if it had room. opensAt is zero if only calls that are on their way fill it.
func (l *limiter) take(r route) (_ *bucket, opensAt time.Time, answered <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	b := l.bucketOf(r, now)
	room := b.room(now)
	if unnamed := l.buckets[r]; unnamed != nil && unnamed != b {
		// A call that left before the bucket's name was known counts too.
		room -= unnamed.inFlight
	}
	switch {
	case now.Before(l.pausedUntil):
		return nil, l.pausedUntil, l.answered
	case room > 0:
		b.inFlight++
		return b, time.Time{}, nil
	case now.Before(b.resetAt):
		return nil, b.resetAt, l.answered
	}
	return nil, time.Time{}, l.answered
}

func (l *limiter) bucketOf(r route, now time.Time) *bucket {
	r.kind = cmp.Or(l.names[r.kind], r.kind)
	if l.buckets[r] != nil {
		return l.buckets[r]
	}
	if len(l.buckets) >= keptBuckets {
		maps.DeleteFunc(l.buckets, func(_ route, b *bucket) bool { return b.inFlight == 0 && now.After(b.resetAt) })
	}
	l.buckets[r] = &bucket{}
	return l.buckets[r]
}

// release gives a place back, and learns from the response's headers.
func (l *limiter) release(taken *bucket, r route, reply surface.Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken.inFlight--
	close(l.answered)
	l.answered = make(chan struct{})

	if name := reply.Header.Get("X-RateLimit-Bucket"); name != "" {
		l.names[r.kind] = name
	}
	now := time.Now()
	b := l.bucketOf(r, now)
	b.learn(reply, now)
	if reply.Status != http.StatusTooManyRequests {
		return
	}
	until := now.Add(max(surface.Pause(reply.Header), seconds(reply.Get("retry_after").Raw)))
	if reply.Get("global").Bool() || reply.Header.Get("X-RateLimit-Global") != "" {
		l.pausedUntil = until
	} else {
		b.remaining = 0
		b.resetAt = until
	}
}

func (b *bucket) learn(reply surface.Reply, now time.Time) {
	remaining, err := strconv.Atoi(reply.Header.Get("X-RateLimit-Remaining"))
	if err != nil {
		if reply.Status == http.StatusOK && b.limit == 0 {
			// The route has no limit of its own.
			b.limit = callsPerSecond
		}
		return
	}
	if now.Before(b.resetAt) {
		// Responses may overtake each other.
		remaining = min(remaining, b.remaining)
	}
	b.remaining = remaining
	b.limit, _ = strconv.Atoi(reply.Header.Get("X-RateLimit-Limit")) // without it, one call goes at a time
	resetAt := now.Add(seconds(reply.Header.Get("X-RateLimit-Reset-After")))
	if resetAt.After(b.resetAt) {
		b.resetAt = resetAt
	}
}

// seconds reads a number that may have decimals. Anything else is no time.
func seconds(number string) time.Duration {
	d, _ := time.ParseDuration(number + "s")
	return min(d, surface.MaxPause)
}
