// Package client calls the API. It builds on every system, and links none of the server.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"parley/internal/lib/unixsock"
)

// Socket is where the server with this data folder serves its owner.
func Socket(dataDir string) string { return filepath.Join(dataDir, "parley.sock") }

// ErrNoServer means that nothing answers on the socket.
var ErrNoServer = errors.New("no server is running")

// answerWithin is above the longest that the server makes a request wait.
const answerWithin = time.Minute

// maxAnswer bounds an answer, and one event of a stream.
const maxAnswer = 256 << 20

// errLong is a Problem, so that the request is not made again.
var errLong = &Problem{http.StatusRequestEntityTooLarge, "the server's answer is over 256 MiB"}

// Client calls a server. It does not connect until its first call.
type Client struct {
	http        *http.Client
	base, token string
	// limit is maxAnswer outside tests.
	limit int64
}

// NewLocal calls the server that uses a data folder, as its owner.
func NewLocal(dataDir string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := unixsock.Dial(ctx, Socket(dataDir))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			err = fmt.Errorf("%w on %s", ErrNoServer, dataDir)
		}
		return conn, err
	}
	transport := &http.Transport{DialContext: dial, DisableKeepAlives: true}
	return &Client{base: "http://parley", limit: maxAnswer, http: &http.Client{Transport: transport}}
}

// Client calls the server.
func (r Remote) Client() (*Client, error) {
	u, err := parseAddress(r.Address)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "http" && !isLoopback(u.Hostname()) && !r.AllowHTTP {
		return nil, fmt.Errorf("%s %w", u, ErrInTheClear)
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true
	transport.ResponseHeaderTimeout = answerWithin
	// A redirect could take the token elsewhere, and would turn a POST into a GET, which seems to succeed.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		http:  &http.Client{Transport: transport, CheckRedirect: stay},
		base:  u.String(),
		token: r.Token,
		limit: maxAnswer,
	}, nil
}

// Problem is the server's answer to a request that it did not carry out.
type Problem struct {
	Status int
	Say    string
}

func (p *Problem) Error() string { return p.Say }

// IsTemporary reports whether a failure is temporary, so that the request may work if it is made again.
func IsTemporary(err error) bool {
	if p, answered := errors.AsType[*Problem](err); answered {
		return p.Status >= http.StatusInternalServerError || p.Status == http.StatusTooManyRequests
	}
	return err != nil
}

type request struct {
	method, path, key string
	// after is the last event that the client has received.
	after int64
	body  []byte
	// isFile is set when the body is not JSON.
	isFile bool
}

func post[Out, In any](ctx context.Context, c *Client, r request, in In) (out Out, err error) {
	if r.body, err = json.Marshal(in); err != nil {
		return out, err
	}
	r.method = http.MethodPost
	return call[Out](ctx, c, r)
}

func call[Out any](ctx context.Context, c *Client, r request) (out Out, err error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return out, err
	}
	defer body.Close()
	answer := &io.LimitedReader{R: body, N: c.limit}
	err = json.NewDecoder(answer).Decode(&out)
	if err != nil && answer.N == 0 {
		return out, errLong
	}
	if err != nil {
		return out, fmt.Errorf("the answer is cut short, or is not Parley's: %w", err)
	}
	return out, nil
}

// open returns the body of a success, and a *Problem in the server's own words for a failure.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	resp, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

// send is open for a caller that wants the headers too.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, c.base+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{
		"Content-Type":    {"application/json"},
		"Authorization":   {"Bearer " + c.token},
		"Idempotency-Key": {r.key},
		"Last-Event-Id":   {strconv.FormatInt(r.after, 10)},
	}
	if r.isFile {
		req.Header.Set("Content-Type", "application/octet-stream")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // the URL in it would say nothing
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer resp.Body.Close()
	return nil, c.readProblem(resp)
}

func (c *Client) readProblem(resp *http.Response) *Problem {
	var said struct {
		Detail string
		Errors []struct{ Location, Message string }
	}
	if json.NewDecoder(io.LimitReader(resp.Body, c.limit)).Decode(&said) != nil || said.Detail == "" {
		said.Detail = strings.TrimSpace("the server answered " + resp.Status + " " + resp.Header.Get("Location"))
	}
	if len(said.Errors) > 0 {
		said.Detail = said.Errors[0].Location + ": " + said.Errors[0].Message
	}
	return &Problem{Status: resp.StatusCode, Say: said.Detail}
}
