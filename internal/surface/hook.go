package surface

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"

	"parley/internal/lib/panics"
)

// Hook is the part that the adapters which receive over HTTP have in common.
type Hook struct{ sink atomic.Pointer[Sink] }

// Listen identifies the app, retrying temporary faults, and then accepts deliveries until ctx ends.
func (h *Hook) Listen(ctx context.Context, sink Sink, identify func() (Identity, error)) error {
	err := identifyTo(ctx, sink, identify)
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	h.sink.Store(&sink)
	defer h.sink.Store(nil)
	sink.Listening(true)
	defer sink.Listening(false)
	<-ctx.Done()
	return nil
}

func identifyTo(ctx context.Context, sink Sink, identify func() (Identity, error)) error {
	self, err := Retry(ctx, identify)
	if err != nil {
		return err
	}
	return sink.Identify(ctx, self)
}

// Deliver passes on a delivery that has been verified. Unless take stores it, the service is told to send it again.
func (h *Hook) Deliver(w http.ResponseWriter, log *slog.Logger, take func(Sink) error) {
	err := errors.New("the app is not signed in yet")
	if sink := h.sink.Load(); sink != nil {
		err = panics.Catch(func() error { return take(*sink) })
	}
	if panics.Is(err) {
		// The delivery is acknowledged, since it would only panic again.
		log.Error("skipped a delivery", "err", err)
	} else if err != nil {
		log.Error("cannot store a delivery, so it is not acknowledged", "err", err)
		http.Error(w, "The delivery could not be stored. Send it again.", http.StatusServiceUnavailable)
	}
}

// Body reads a delivery of JSON. If it returns nil, it has answered the request.
func Body(w http.ResponseWriter, r *http.Request, limit int64) []byte {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, tooBig := errors.AsType[*http.MaxBytesError](err); tooBig {
		http.Error(w, fmt.Sprintf("The body is over %d MiB.", limit>>20), http.StatusRequestEntityTooLarge)
		return nil
	}
	if err != nil || !json.Valid(body) {
		http.Error(w, "The body is not JSON.", http.StatusBadRequest)
		return nil
	}
	return body
}

// SignedBody is Body for a delivery that carries its HMAC-SHA256, in hexadecimal.
func SignedBody(w http.ResponseWriter, r *http.Request, limit int64, secret, signature string) []byte {
	const refusal = "The signature is missing, or does not match the secret."
	given, _ := hex.DecodeString(signature)
	if secret == "" || len(given) != sha256.Size {
		http.Error(w, refusal, http.StatusUnauthorized)
		return nil
	}
	body := Body(w, r, limit)
	if body == nil {
		return nil
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if !hmac.Equal(mac.Sum(nil), given) {
		http.Error(w, refusal, http.StatusUnauthorized)
		return nil
	}
	return body
}

// Digest is a short name for some text, the same each time.
func Digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }
