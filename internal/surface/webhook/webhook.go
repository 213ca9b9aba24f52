// Package webhook receives signed JSON from any system that can send it. Nothing is posted there.
package webhook

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// Name is the surface's name.
const Name chat.Surface = "webhook"

// UsualHeader has the body's HMAC-SHA256 in hexadecimal, unless the owner names another header.
const UsualHeader = "X-Hub-Signature-256"

const (
	maxDelivery = 1 << 20
	storeFor    = 15 * time.Second
	// encodedPrefix marks a Standard Webhooks secret, whose key is in base64.
	encodedPrefix = "whsec_"
)

// Options describe a webhook.
type Options struct{ Secret, Header string }

// ValidSecret reports whether signatures can be checked with a secret.
func ValidSecret(secret string) bool {
	_, err := verifier(secret)
	return err == nil
}

func verifier(secret string) (*standard.Webhook, error) {
	if strings.HasPrefix(secret, encodedPrefix) {
		return standard.NewWebhook(secret)
	}
	return standard.NewWebhookRaw([]byte(secret))
}

// Secrets implements surface.Setup. Agents may share a secret.
func (o Options) Secrets() []string { return []string{"", o.Secret} }

// Open implements surface.Setup.
func (o Options) Open(env surface.Env) surface.Surface { return &App{Options: o, env: env} }

// App is one agent's webhook.
type App struct {
	Options
	surface.ReceiveOnly
	env surface.Env
}

// Handler implements surface.Webhook.
func (a *App) Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		read := a.readHex
		if r.Header.Get(standard.HeaderWebhookSignature) != "" {
			read = a.readStandard
		}
		body, key := read(w, r)
		if body == nil {
			return
		}
		// A sender may hang up early and never try again.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), storeFor)
		defer cancel()
		a.Hook.Deliver(w, a.env.Log, func(sink surface.Sink) error {
			return sink.Happened(ctx, occurrence(string(body), key))
		})
	})
}

// readHex knows a delivery by its body, since that signature covers no header. If it returns no body, it has answered.
func (a *App) readHex(w http.ResponseWriter, r *http.Request) (body []byte, key string) {
	signature := strings.TrimPrefix(r.Header.Get(a.Header), "sha256=")
	body = surface.SignedBody(w, r, maxDelivery, a.Secret, signature)
	return body, "body " + surface.Digest(string(body))
}

// readStandard is readHex for Standard Webhooks, which sign an id and a time too.
func (a *App) readStandard(w http.ResponseWriter, r *http.Request) (body []byte, key string) {
	body = surface.Body(w, r, maxDelivery)
	if body == nil {
		return nil, ""
	}
	check, err := verifier(a.Secret)
	if err == nil {
		err = check.Verify(body, r.Header)
	}
	if err != nil {
		http.Error(w, refusal(err), http.StatusUnauthorized)
		return nil, ""
	}
	return body, "id " + surface.Digest(r.Header.Get(standard.HeaderWebhookID))
}

func refusal(err error) string {
	switch {
	case errors.Is(err, standard.ErrMessageTooOld), errors.Is(err, standard.ErrMessageTooNew):
		return "The webhook-timestamp is more than 5 minutes from the server's time."
	case errors.Is(err, standard.ErrRequiredHeaders), errors.Is(err, standard.ErrInvalidHeaders):
		return "A webhook-signature needs a webhook-id, and a webhook-timestamp in seconds."
	}
	return "The signature does not match the secret."
}

func occurrence(body, key string) chat.Occurrence {
	o := chat.Occurrence{Kind: string(Name), Key: key, Title: "Webhook", Body: body, Post: chat.Inbound{About: body}}
	for _, name := range []string{"type", "event", "action"} {
		if action := gjson.Get(body, name).Str; action != "" {
			o.Action = chat.Clip(action, 100)
			o.Title += ": " + o.Action
			break
		}
	}
	return o
}
