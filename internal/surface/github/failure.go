package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// rejection is GitHub's answer to a call that has failed.
type rejection struct {
	call   string
	status int
	body   gh.ErrorResponse
}

func (r *rejection) Error() string {
	return fmt.Sprintf("%s: %d %s", r.call, r.status, cmp.Or(r.reason(), http.StatusText(r.status)))
}

// reason is GitHub's own words.
func (r *rejection) reason() string {
	var details []string
	for _, e := range r.body.Errors {
		details = append(details, cmp.Or(e.Message, e.Field+" is "+strings.ReplaceAll(e.Code, "_", " ")))
	}
	if len(details) == 0 {
		return chat.Clip(r.body.Message, 300)
	}
	return chat.Clip(r.body.Message+": "+strings.Join(details, "; "), 300)
}

// statusOf is the status with which GitHub answered a call that has failed, or 0.
func statusOf(err error) int {
	if r, ok := errors.AsType[*rejection](err); ok {
		return r.status
	}
	return 0
}

// isGone reports whether a call has failed because what it names is not there.
func isGone(err error) bool { return err != nil && surface.Classify(err).Fault == surface.Gone }

// isInvalid reports whether GitHub has rejected this field of a request.
func isInvalid(err error, field string) bool {
	r, ok := errors.AsType[*rejection](err)
	return ok && slices.ContainsFunc(r.body.Errors, func(e gh.Error) bool { return e.Field == field })
}

// failure sorts a response of status 400 or above.
func failure(call string, resp *http.Response) *surface.Error {
	rejected := &rejection{call: call, status: resp.StatusCode}
	_ = json.NewDecoder(resp.Body).Decode(&rejected.body) // a proxy's page gives no reason
	failed := surface.FaultOf(resp)
	failed.Err = rejected
	if wait := throttledFor(resp, rejected); wait > 0 {
		failed.Fault = surface.Throttled
		failed.RetryAfter = wait
	}
	return failed
}

// tooFast matches the words in which GitHub asks for a pause.
var tooFast = regexp.MustCompile(`(?i)rate limit|submitted too quickly|abuse detection|temporarily blocked`)

// throttledFor is how long to wait after a rejection, or 0 if no limit on the rate has caused it.
func throttledFor(resp *http.Response, rejected *rejection) time.Duration {
	switch resp.StatusCode {
	case http.StatusTooManyRequests:
		return pause(resp.Header)
	case http.StatusForbidden:
		if hourIsSpent(resp.Header) || resp.Header.Get("Retry-After") != "" || tooFast.MatchString(rejected.reason()) {
			return pause(resp.Header)
		}
	case http.StatusUnprocessableEntity:
		if rejected.asksForPause() {
			return pause(resp.Header)
		}
	}
	return 0
}

// tooSoon is narrower than tooFast, since a 422 may quote what was sent, such as a branch's name.
var tooSoon = regexp.MustCompile(`(?i)submitted too quickly|exceeded a secondary rate limit|abuse detection mechanism`)

// asksForPause reports whether a 422 is about the pace of writing, and not about what was written.
func (r *rejection) asksForPause() bool {
	isAbuse := func(e gh.Error) bool { return e.Code == "abuse" }
	return tooSoon.MatchString(r.reason()) || slices.ContainsFunc(r.body.Errors, isAbuse)
}

func hourIsSpent(h http.Header) bool { return h.Get(gh.HeaderRateRemaining) == "0" }

// pause is how long a limit lasts.
func pause(h http.Header) time.Duration {
	if h.Get("Retry-After") != "" {
		return max(surface.Pause(h), time.Second)
	}
	// Every answer gives the hourly limit's reset, which says nothing of the limits on bursts.
	if !hourIsSpent(h) {
		return time.Minute
	}
	reset, _ := strconv.ParseInt(h.Get(gh.HeaderRateReset), 10, 64)
	return min(max(time.Until(time.Unix(reset, 0)), time.Minute), time.Hour)
}
