package slack

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	slackapi "github.com/slack-go/slack"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// Slack gives a private channel a new id when someone begins to share it with another organisation.

// takeMove stores a channel_id_changed event.
func (r *receiver) takeMove(ctx context.Context, event gjson.Result) error {
	from, to := event.Get("old_channel_id").Str, event.Get("new_channel_id").Str
	if !slackID.MatchString(from) || !slackID.MatchString(to) || from == to {
		r.log.Warn("skipped a channel_id_changed event that has no usable ids")
		return nil
	}
	r.log.Info("a channel has a new id", "old", from, "new", to)
	return r.sink.Moved(ctx, from, to)
}

// catchUpMoves finds the moves whose event was missed, and returns the threads under their present ids.
// Such a move changes only the id's first letter, from G to C.
func (a *App) catchUpMoves(ctx context.Context, known []chat.Thread, joined []slackapi.Channel) ([]chat.Thread, error) {
	r := a.receiver.Load()
	isJoined := func(id string) bool {
		return slices.ContainsFunc(joined, func(c slackapi.Channel) bool { return c.ID == id })
	}
	known = slices.Clone(known)
	stored := map[string]bool{}
	for i, t := range known {
		rest, wasGroup := strings.CutPrefix(t.Channel, "G")
		if r == nil || !wasGroup || isJoined(t.Channel) || !isJoined("C"+rest) {
			continue
		}
		known[i].Channel = "C" + rest
		if stored[t.Channel] {
			continue
		}
		if err := r.sink.Moved(ctx, t.Channel, known[i].Channel); err != nil {
			return nil, err
		}
		stored[t.Channel] = true
	}
	return known, nil
}

// forwarder repeats a call under its channel's new id, once Slack has said that it does not know the old one.
// A turn that was running at the move has the old id, and so may the configuration.
type forwarder struct {
	http.RoundTripper
	app *App
}

func (f forwarder) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := f.RoundTripper.RoundTrip(req)
	r := f.app.receiver.Load()
	if err != nil || r == nil || req.GetBody == nil || !strings.HasPrefix(req.URL.String(), f.app.APIURL) {
		return resp, err
	}
	answer, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(answer))
	if gjson.GetBytes(answer, "error").Str != "channel_not_found" {
		return resp, nil
	}
	again, err := r.forwarded(req)
	if err != nil {
		return nil, err
	}
	if again == nil {
		return resp, nil
	}
	return f.RoundTripper.RoundTrip(again)
}

// forwarded is the same call under its channel's new id, or nil if there is none.
func (r *receiver) forwarded(req *http.Request) (*http.Request, error) {
	body, err := req.GetBody()
	if err != nil {
		return nil, err
	}
	sent, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	// Each call that names a channel is a form.
	form, _ := url.ParseQuery(string(sent))
	name := "channel"
	if !form.Has(name) {
		name = "channel_id"
	}
	now, err := r.sink.ChannelNow(req.Context(), form.Get(name))
	if err != nil || now == form.Get(name) {
		return nil, err
	}
	form.Set(name, now)
	again, err := http.NewRequestWithContext(req.Context(), req.Method, req.URL.String(), strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	again.Header = req.Header
	return again, nil
}
