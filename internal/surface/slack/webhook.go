package slack

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	slackapi "github.com/slack-go/slack"
	"github.com/tidwall/gjson"
)

// Handler implements surface.Webhook.
func (a *App) Handler() http.Handler {
	if a.SigningSecret == "" {
		return nil
	}
	return http.HandlerFunc(a.serveEvent)
}

func (a *App) serveEvent(w http.ResponseWriter, r *http.Request) {
	signature, err := slackapi.NewSecretsVerifier(r.Header, a.SigningSecret)
	if err != nil {
		http.Error(w, "The signature is missing, or its time is over 5 minutes off.", http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, r.Body, maxEvent), &signature))
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		http.Error(w, "The body is over 1 MiB.", http.StatusRequestEntityTooLarge)
		return
	}
	receiver := a.receiver.Load()
	event := frame{Payload: body, Retry: len(r.Header.Values("X-Slack-Retry-Num"))}
	switch {
	case err != nil || signature.Ensure() != nil:
		http.Error(w, "The signature does not match signing_secret.", http.StatusUnauthorized)
	case receiver != nil && strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded"):
		a.serveForm(w, receiver, body)
	case !gjson.ValidBytes(body):
		w.Header().Set("X-Slack-No-Retry", "1")
		http.Error(w, "The body is not JSON.", http.StatusBadRequest)
	case gjson.GetBytes(body, "type").Str == "url_verification":
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, gjson.GetBytes(body, "challenge").Str)
	case receiver == nil || !receiver.take(r.Context(), event):
		http.Error(w, "The event could not be stored. Send it again.", http.StatusServiceUnavailable)
	}
}

// serveForm takes a slash command or an interaction.
func (a *App) serveForm(w http.ResponseWriter, r *receiver, body []byte) {
	form, _ := url.ParseQuery(string(body))
	if !form.Has("payload") {
		a.takeSlash(r, slash{
			Command: form.Get("command"), Text: form.Get("text"), User: form.Get("user_id"),
			Channel: form.Get("channel_id"), ResponseURL: form.Get("response_url"),
			Team: form.Get("team_id"), Enterprise: form.Get("enterprise_id"),
		})
		return
	}
	if ack := a.takeInteraction(r, []byte(form.Get("payload"))); ack != nil {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(ack)
	}
}
