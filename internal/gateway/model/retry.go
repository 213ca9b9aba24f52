package model

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"parley/internal/domain/fault"
	"parley/internal/lib/retryafter"
)

// Router decides when a turn's calls go out, to which provider, and how often.
type Router interface {
	// Send calls try for each attempt at one call. The caller gets the last attempt's answer, unless Send returns an
	// error, which refuses the call.
	Send(ctx context.Context, asked Asked, try func(Attempt) Failure) error
	// Login is for a call that costs nothing, which is made once.
	Login() Login
}

// Asked is what a router knows of a call.
type Asked struct {
	// Model is empty for a call that only searches the web.
	Model string
	// Whole is true if the answer is no stream, and so begins only once the model has finished.
	Whole bool
}

// Attempt is one sending of a call.
type Attempt struct {
	Provider Provider
	Login    Login
	// Timeout is how long the provider has to begin its answer.
	Timeout time.Duration
	// Ended is told how an answer that had begun well came to its end, unless the caller hung up first.
	Ended func(Failure)
}

// Failure is what went wrong with an attempt. The zero value means that nothing did.
type Failure struct {
	Cause fault.Cause
	// Status is 0 if the provider gave none. Err may then say why, for the log.
	Status int
	Err    error
	// RetryAfter is how long the provider asks to be left alone.
	RetryAfter time.Duration
	// Silence is how long the provider had sent nothing, if that is why the attempt was ended.
	Silence time.Duration
}

// refusedError is a router's reason not to send a call again.
type refusedError struct{ error }

// retryTransport sends one call for as often as a router says. Nothing reaches the caller until an answer has begun.
type retryTransport struct {
	router Router
	next   http.RoundTripper
	meter  *meter
	// login becomes that of the last attempt.
	login *Login
}

func (t retryTransport) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	var last Failure
	call := &t.meter.call
	var asked Asked
	if !t.meter.isSearch {
		asked = Asked{Model: call.Model, Whole: !asksForStream(r)}
	}
	refusal := t.router.Send(r.Context(), asked, func(a Attempt) Failure {
		call.Provider = a.Provider
		t.meter.protocol = a.Login.Protocol
		*t.login = a.Login
		resp, last = t.try(r, a) //nolint:bodyclose // only the last can be open, and that is returned
		return last
	})
	call.Cause = last.Cause
	if refusal != nil {
		call.Unserved = true
		return nil, refusedError{refusal}
	}
	if resp == nil && last.Cause == fault.None {
		return nil, r.Context().Err()
	}
	return resp, last.Err
}

func asksForStream(r *http.Request) bool {
	if strings.HasSuffix(r.URL.Path, bedrockStream) {
		return true
	}
	b, err := copyBody(r)
	return err == nil && b.field("stream").Bool()
}

// try makes one attempt. After a failure the response, if there is one, holds no connection. With neither, the caller
// has hung up.
func (t retryTransport) try(r *http.Request, a Attempt) (*http.Response, Failure) {
	ctx, cancel := context.WithCancelCause(r.Context())
	answer := &answerBody{ctx: ctx, cancel: cancel, call: &t.meter.call}
	answer.timer = time.AfterFunc(a.Timeout, func() { cancel(errSilent) })
	resp, err := t.begin(r.WithContext(ctx), a.Login, answer)
	answer.timer.Stop()
	if err != nil {
		failure := answer.broken(err, a.Timeout)
		answer.Close()
		return nil, failure
	}
	if answer.cause != fault.None {
		answer.Close()
		resp.Body = io.NopCloser(&answer.held)
		return resp, Failure{Cause: answer.cause, Status: resp.StatusCode, RetryAfter: retryafter.Of(resp.Header, time.Now())}
	}
	answer.ended = a.Ended
	resp.Body = answer
	return resp, Failure{}
}

// begin sends the request, and holds the answer up to a stream's first event, or else whole.
func (t retryTransport) begin(r *http.Request, login Login, answer *answerBody) (_ *http.Response, err error) {
	if r.Body, err = r.GetBody(); err != nil {
		return nil, err
	}
	resp, err := loginTransport{login: login, next: t.next}.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	streamed := resp.StatusCode == http.StatusOK && login.Protocol.watch(resp, answer.event)
	answer.rest = resp.Body
	if streamed {
		return resp, answer.holdFirstEvent()
	}
	return resp, answer.holdWhole(resp.StatusCode)
}
