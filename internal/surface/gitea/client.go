package gitea

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	callFor = 15 * time.Second
	// gitFor bounds a call for which the server runs git many times, and transferFor a download.
	gitFor, transferFor = 2 * time.Minute, 5 * time.Minute
	maxRedirects        = 3
	// maxItems is the most that is read of one of the server's lists.
	maxItems = 3000
)

// client gives a client for the calls under one context. The SDK keeps its context in the client, so none is shared.
func (a *App) client(ctx context.Context) *sdk.Client { return a.clientFor(ctx, callFor) }

func (a *App) clientFor(ctx context.Context, limit time.Duration) *sdk.Client {
	web := newWeb(surface.Bounded{RoundTripper: shortStrings{transport{a}}, Bytes: surface.MaxResponse}, limit)
	// With no version the SDK makes no call of its own and cannot fail. It would misread Forgejo's version anyway.
	client, _ := sdk.NewClient(a.URL, sdk.SetHTTPClient(web), sdk.SetContext(ctx), sdk.SetGiteaVersion(""))
	return client
}

func newWeb(through http.RoundTripper, limit time.Duration) *http.Client {
	return &http.Client{Transport: through, Timeout: limit, CheckRedirect: checkRedirect}
}

// checkRedirect keeps a write to a repository's former name from turning into a read that looks like its success.
// The name is looked up again for the next try.
func checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) > maxRedirects || next.Method != before[0].Method {
		return errors.New("the server's redirect cannot be followed")
	}
	return nil
}

// transport signs the requests to the app's own server, and turns a failure into a *surface.Error.
type transport struct{ app *App }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("User-Agent", "parley")
	if surface.SameOrigin(r.URL.String(), t.app.URL) {
		r.Header.Set("Authorization", "token "+t.app.Token)
	}
	resp, err := t.app.env.Transport.RoundTrip(r)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	defer resp.Body.Close()
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 8<<10)) // the status says enough without it
	message := strings.ReplaceAll(gjson.GetBytes(start, "message").Str, t.app.Token, "the token")

	failure := surface.FaultOf(resp)
	switch {
	case resp.StatusCode == http.StatusPreconditionFailed:
		failure.Fault = surface.Refused
	case resp.StatusCode == http.StatusForbidden && strings.Contains(message, "required scope"):
		failure.Fault = surface.Unauthorized
	}
	said := strings.TrimSpace(resp.Status + " " + chat.Clip(message, 200))
	failure.Err = answer{status: resp.StatusCode, text: fmt.Sprintf("%s %s: %s", r.Method, r.URL.Path, said)}
	return nil, failure
}

// answer is what the server said of a call that failed.
type answer struct {
	status int
	text   string
}

func (a answer) Error() string { return a.text }

// statusOf is the status with which a call failed, or 0.
func statusOf(err error) int {
	failed, _ := errors.AsType[answer](err)
	return failed.status
}

// noRoute reports whether the server lacks the route that was called, as an older version does.
func noRoute(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusMethodNotAllowed
}

// isHidden reports whether what was asked for is not there, or is not the bot's to see.
func isHidden(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusForbidden
}

// download begins to read a file from an address below the server's root. The SDK would hold it whole.
func (a *App) download(ctx context.Context, path string) (*http.Response, error) {
	return a.open(ctx, newWeb(transport{a}, transferFor), path)
}

func (a *App) open(ctx context.Context, web *http.Client, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, a.URL+path, nil)
	if err != nil {
		return nil, surface.Refusal("the address is malformed")
	}
	resp, err := web.Do(request)
	if err != nil {
		// The client's own error has the whole address, which after a redirect to a bucket is a secret.
		return nil, surface.Classify(errors.Unwrap(err))
	}
	return resp, nil
}

// get reads an answer of the API, for the fields and parameters that the SDK lacks.
func get[T any](ctx context.Context, a *App, path string) (value T, _ error) {
	resp, err := a.open(ctx, newWeb(shortStrings{transport{a}}, callFor), path)
	if err != nil {
		return value, err
	}
	defer resp.Body.Close()
	err = json.NewDecoder(io.LimitReader(resp.Body, surface.MaxResponse)).Decode(&value)
	return value, err
}

// each reads a list one item at a time, until take returns false. It returns the length of the whole list, if the
// server gives it.
func each[T any](ctx context.Context, a *App, path string, take func(T) bool) (total int, _ error) {
	resp, err := a.open(ctx, newWeb(shortStrings{transport{a}}, gitFor), path)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	total, _ = strconv.Atoi(resp.Header.Get("X-Total-Count"))
	decoder := json.NewDecoder(resp.Body)
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return total, err
	}
	for decoder.More() {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return total, err
		}
		if !take(item) {
			return total, nil
		}
	}
	_, err = decoder.Token()
	return total, err
}

// eachPaged is each for a list in pages. path ends in "?" or "&". The server leaves items out after it has cut a page,
// so a short page is not the last.
func eachPaged[T any](ctx context.Context, a *App, path string, take func(T) bool) error {
	limit, err := a.serverPageSize(ctx)
	if err != nil {
		return err
	}
	wanted := true
	for page := 1; ; page++ {
		total, err := each(ctx, a, fmt.Sprintf("%spage=%d&limit=%d", path, page, limit), func(item T) bool {
			wanted = take(item)
			return wanted
		})
		if err != nil || !wanted || page*limit >= min(total, maxItems) {
			return err
		}
	}
}

// serverPageSize is the size of page to ask for. The server cuts a larger page down without saying so.
func (a *App) serverPageSize(ctx context.Context) (int, error) {
	return a.pageLimit.Get(struct{}{}, 10*time.Minute, func() (int, error) {
		settings, _, err := a.client(ctx).GetGlobalAPISettings()
		if err != nil {
			return 0, err
		}
		return min(max(settings.MaxResponseItems, 1), a.pageSize), nil
	})
}
