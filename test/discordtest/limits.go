package discordtest

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	st "parley/test/surfacetest"
)

// The bot may make globalPerSecond calls in all, and perWindow calls in each window of a bucket.
const globalPerSecond, perWindow = 50, 5

// limits are the bot's rate limits.
type limits struct {
	// Overruns counts the calls that were refused for a rate limit.
	Overruns atomic.Int32

	// windows has each bucket's present window, for each channel.
	windows map[[2]string]*window
	// lastSecond has the times of the newest calls.
	lastSecond  []time.Time
	pausedUntil time.Time
}

type window struct {
	used int
	ends time.Time
}

// bucketOf gives a route's window. Editing and deleting share a bucket, as Discord says that routes may.
func bucketOf(pattern string) (name string, per time.Duration) {
	switch pattern {
	case "POST /channels/{in}/messages":
		return "post", 5 * time.Second
	case "PATCH /channels/{in}/messages/{id}", "DELETE /channels/{in}/messages/{id}":
		return "change", 5 * time.Second
	}
	return strings.ReplaceAll(pattern, " ", ""), time.Second
}

// PauseAll has the global limit refuse every call for a while, as when another program uses the bot's token.
func (d *Discord) PauseAll(lasting time.Duration) {
	d.With(func() { d.pausedUntil = time.Now().Add(lasting) })
}

// limited serves a call that is within the limits, and says what is left of them.
func (l *limits) limited(pattern, channel string, serve func() st.Answer) st.Answer {
	now := time.Now()
	l.lastSecond = slices.DeleteFunc(l.lastSecond, func(t time.Time) bool { return now.Sub(t) >= time.Second })
	l.lastSecond = append(l.lastSecond, now)
	if len(l.lastSecond) > globalPerSecond || now.Before(l.pausedUntil) {
		a := l.overrun(max(l.pausedUntil.Sub(now), time.Second), "global")
		a.Header.Set("X-RateLimit-Global", "true")
		return a
	}
	name, per := bucketOf(pattern)
	if l.windows == nil {
		l.windows = map[[2]string]*window{}
	}
	w := l.windows[[2]string{name, channel}]
	if w == nil || !now.Before(w.ends) {
		w = &window{ends: now.Add(per)}
		l.windows[[2]string{name, channel}] = w
	}
	w.used++
	var a st.Answer
	if w.used > perWindow {
		a = l.overrun(w.ends.Sub(now), "user")
	} else {
		a = serve()
	}
	a.Header = a.Header.Clone()
	if a.Header == nil {
		a.Header = http.Header{}
	}
	a.Header.Set("X-RateLimit-Bucket", name)
	a.Header.Set("X-RateLimit-Limit", fmt.Sprint(perWindow))
	a.Header.Set("X-RateLimit-Remaining", fmt.Sprint(max(perWindow-w.used, 0)))
	a.Header.Set("X-RateLimit-Reset-After", fmt.Sprintf("%.3f", math.Ceil(w.ends.Sub(now).Seconds()*1000)/1000))
	return a
}

func (l *limits) overrun(wait time.Duration, scope string) st.Answer {
	l.Overruns.Add(1)
	const format = `{"message":"You are being rate limited.","retry_after":%s,"global":%s}`
	a := st.Answer{Status: http.StatusTooManyRequests, Header: http.Header{}}
	a.Body = st.JSON(format, wait.Seconds(), scope == "global")
	a.Header.Set("Retry-After", fmt.Sprint(math.Ceil(wait.Seconds())))
	a.Header.Set("X-RateLimit-Scope", scope)
	return a
}
