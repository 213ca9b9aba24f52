package surface

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// Env is what an adapter is given.
type Env struct {
	Transport http.RoundTripper
	Log       *slog.Logger
}

// Setup is an app's settings. Two that are deeply equal make the same app.
type Setup interface {
	// Open makes no call.
	Open(Env) Surface
	// Secrets lists the values that must never be shown. The first is this app's alone.
	Secrets() []string
}

// Checker can try its settings, without taking anything from a server that is running on them.
type Checker interface {
	// Check describes the app. watch lists the channels that it should be in.
	Check(ctx context.Context, watch []string) (string, error)
}

const (
	callFor, transferFor = 15 * time.Second, 5 * time.Minute
	// MaxResponse bounds what a service answers to a call.
	MaxResponse = 16 << 20
)

// Call is one request to a service that speaks JSON.
type Call struct {
	// Name is for errors, since an address may hold a secret.
	Name, Method, URL, Authorization string
	// Body is sent as JSON, unless Type says what else it is.
	Body []byte
	Type string
	// Agent is the User-Agent, where a service asks for a form of its own.
	Agent string
}

// Reply is a service's answer.
type Reply struct {
	gjson.Result
	Status int
	Header http.Header
}

// JSON encodes a request's body, whose type has no value that cannot be encoded.
func JSON[T any](body T) []byte {
	data, _ := json.Marshal(body)
	return data
}

// Do makes a call, and sorts a failure by its status. It follows no redirect to another host.
func (e Env) Do(ctx context.Context, c Call) (Reply, error) {
	var body bytes.Buffer
	resp, err := e.send(ctx, c, &body, MaxResponse)
	if resp == nil {
		return Reply{}, err
	}
	r := Reply{Result: gjson.ParseBytes(body.Bytes()), Status: resp.StatusCode, Header: resp.Header}
	if failed, ok := errors.AsType[*Error](err); ok {
		failed.Err = fmt.Errorf("%w %s", failed.Err, chat.Clip(r.errorMessage(), 200))
	}
	return r, err
}

// errorMessage looks in each place where one of the services explains a failure.
func (r Reply) errorMessage() string {
	for _, path := range []string{"message", "error.message", "error_description", "errors.0.message"} {
		if message := r.Get(path).Str; message != "" {
			return message
		}
	}
	return ""
}

// Download writes a file's content.
func (e Env) Download(ctx context.Context, address, authorization string, to io.Writer) error {
	call := Call{Name: "download", Method: http.MethodGet, URL: address, Authorization: authorization}
	_, err := e.send(ctx, call, to, 0)
	return err
}

// answered is a response whose body has been read.
type answered struct {
	StatusCode int
	Header     http.Header
}

func (c Call) request(ctx context.Context) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, c.Method, c.URL, bytes.NewReader(c.Body))
	if err != nil {
		return nil, Refusal(c.Name + ": the address is malformed")
	}
	req.Header.Set("User-Agent", cmp.Or(c.Agent, "parley"))
	if c.Authorization != "" {
		req.Header.Set("Authorization", c.Authorization)
	}
	if c.Body != nil {
		req.Header.Set("Content-Type", cmp.Or(c.Type, "application/json"))
	}
	return req, nil
}

// checkRedirect follows a few redirects, as long as they keep the call's origin and method.
func (c Call) checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) > 3 || !SameOrigin(next.URL.String(), c.URL) || next.Method != c.Method {
		return http.ErrUseLastResponse
	}
	return nil
}

// send writes the response's body. A limit of 0 means a download, where an error's body is not written.
func (e Env) send(ctx context.Context, c Call, to io.Writer, limit int64) (*answered, error) {
	req, err := c.request(ctx)
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: e.Transport, Timeout: callFor, CheckRedirect: c.checkRedirect}
	if limit == 0 || len(c.Body) > 1<<20 {
		client.Timeout = transferFor
	}
	resp, err := client.Do(req)
	if held := NotSent(err); held != nil {
		return nil, held
	}
	if err != nil {
		return nil, &Error{Fault: Outage, Err: fmt.Errorf("%s: %w", c.Name, errors.Unwrap(err))}
	}
	defer resp.Body.Close()
	failure := FaultOf(resp)
	if limit > 0 || failure == nil {
		if _, err := io.Copy(to, http.MaxBytesReader(nil, resp.Body, cmp.Or(limit, math.MaxInt64))); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	answer := &answered{StatusCode: resp.StatusCode, Header: resp.Header}
	if failure != nil {
		failure.Err = fmt.Errorf("%s: %s", c.Name, resp.Status)
		return answer, failure
	}
	return answer, nil
}

// FaultOf sorts a response by its status, and is nil for a success. The caller fills in Err.
func FaultOf(resp *http.Response) *Error {
	wait := Pause(resp.Header)
	switch status := resp.StatusCode; {
	case status < http.StatusMultipleChoices:
		return nil
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && wait > 0:
		return &Error{Fault: Throttled, RetryAfter: max(wait, time.Second)}
	case status == http.StatusUnauthorized:
		return &Error{Fault: Unauthorized}
	case status == http.StatusNotFound, status == http.StatusGone:
		return &Error{Fault: Gone}
	case status >= http.StatusInternalServerError,
		status == http.StatusRequestTimeout, status == http.StatusPreconditionFailed:
		return &Error{Fault: Outage}
	}
	return &Error{Fault: Refused}
}

// SameOrigin reports whether two addresses have one scheme, host and port.
func SameOrigin(a, b string) bool {
	first, err := url.Parse(a)
	if err != nil {
		return false
	}
	second, err := url.Parse(b)
	if err != nil {
		return false
	}
	return first.Host != "" && first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}
