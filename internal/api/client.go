package api

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/chat"
	"parley/internal/event"
	"parley/internal/ops"
	"parley/internal/unixsock"
)

// Socket is where the server with this data folder serves its owner.
func Socket(dataDir string) string { return filepath.Join(dataDir, "parley.sock") }

// ErrNoServer means that nothing answers on the socket.
var ErrNoServer = errors.New("no server is running")

// Client calls the server that uses a data folder.
type Client struct{ http *http.Client }

// NewClient does not connect until its first call.
func NewClient(dataDir string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := unixsock.Dial(ctx, Socket(dataDir))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			err = fmt.Errorf("%w on %s", ErrNoServer, dataDir)
		}
		return conn, err
	}
	return &Client{&http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Start begins a conversation.
func (c *Client) Start(ctx context.Context, body Start) (ops.Receipt, error) {
	return post[ops.Receipt](ctx, c, "/v1/conversations", body)
}

// Send continues one.
func (c *Client) Send(ctx context.Context, id chat.ConversationID, body Message) (ops.Receipt, error) {
	return post[ops.Receipt](ctx, c, about(id, "messages"), body)
}

// Stop ends a conversation's running turn.
func (c *Client) Stop(ctx context.Context, id chat.ConversationID) (ops.Stopped, error) {
	return call[ops.Stopped](ctx, c, request{method: http.MethodPost, path: about(id, "stop")})
}

// Threads lists a page of the conversations started in the last days.
func (c *Client) Threads(ctx context.Context, days, limit int, after chat.ConversationID) (ops.Page, error) {
	query := url.Values{"days": {strconv.Itoa(days)}, "limit": {strconv.Itoa(limit)}, "after": {string(after)}}
	return call[ops.Page](ctx, c, request{path: "/v1/conversations?" + query.Encode()})
}

// Why explains a message.
func (c *Client) Why(ctx context.Context, message string) (Explanations, error) {
	return call[Explanations](ctx, c, request{path: "/v1/why?message=" + url.QueryEscape(message)})
}

// Events follows a conversation from after the given event. It ends with an error, unless the caller ends it.
func (c *Client) Events(ctx context.Context, id chat.ConversationID, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		header := http.Header{"Last-Event-Id": {strconv.FormatInt(after, 10)}}
		body, err := c.open(ctx, request{path: about(id, "events"), header: header})
		if err != nil {
			yield(event.Event{}, err)
			return
		}
		defer body.Close()
		for lines := bufio.NewReader(body); ; {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				yield(event.Event{}, fmt.Errorf("lost the server: %w", err))
				return
			}
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
				var e event.Event
				if err := json.Unmarshal(data, &e); !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

func about(id chat.ConversationID, what string) string {
	return "/v1/conversations/" + url.PathEscape(string(id)) + "/" + what
}

type request struct {
	method, path string
	header       http.Header
	body         []byte
}

func post[Out, In any](ctx context.Context, c *Client, path string, in In) (out Out, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	return call[Out](ctx, c, request{http.MethodPost, path, http.Header{"Content-Type": {"application/json"}}, body})
}

func call[Out any](ctx context.Context, c *Client, r request) (out Out, err error) {
	body, err := c.open(ctx, r)
	if err != nil {
		return out, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&out)
	return out, err
}

// open returns the body of a success, and the server's own words for a failure.
func (c *Client) open(ctx context.Context, r request) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, r.method, "http://parley"+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, r.header)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // the URL in it would say nothing
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	var problem huma.ErrorModel
	if json.NewDecoder(resp.Body).Decode(&problem) != nil {
		return nil, fmt.Errorf("the server answered %s", resp.Status)
	}
	if len(problem.Errors) > 0 {
		return nil, fmt.Errorf("%s: %s", problem.Errors[0].Location, problem.Errors[0].Message)
	}
	return nil, errors.New(problem.Detail)
}
