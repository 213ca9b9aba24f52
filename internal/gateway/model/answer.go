package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"

	"parley/internal/domain/fault"
)

// maxStreamGap is how long a stream may be silent. Codex allows as much, for models that reason without a word.
const maxStreamGap = 5 * time.Minute

var errSilent = errors.New("the provider sent nothing for too long")

// answerBody is a provider's answer. It finds out whether that begins well, and whether it ends well.
type answerBody struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	// timer ends the attempt when the provider is silent.
	timer *time.Timer
	call  *Call

	// held has been read from rest, and not yet by the caller.
	held bytes.Buffer
	rest io.ReadCloser
	// begun is true after a stream's first event, and complete after its last.
	begun, complete bool
	// cause is that of the provider's error.
	cause fault.Cause
	// ended is nil once it has been called.
	ended func(Failure)
}

func (b *answerBody) holdFirstEvent() error {
	for !b.begun && b.held.Len() < maxResponse {
		b.held.Grow(4 << 10)
		piece := b.held.AvailableBuffer()
		n, err := b.rest.Read(piece[:cap(piece)])
		b.held.Write(piece[:n])
		if err != nil && !b.begun {
			return err
		}
	}
	return nil
}

func (b *answerBody) holdWhole(status int) error {
	if _, err := b.held.ReadFrom(io.LimitReader(b.rest, maxResponse)); err != nil {
		return err
	}
	b.complete = true
	if status >= http.StatusBadRequest {
		b.cause = fault.Of(status, b.held.String())
	}
	return nil
}

// event takes one event of a stream. Those of chat completions have no type.
func (b *answerBody) event(data []byte) {
	b.begun = true
	switch gjson.GetBytes(data, "type").Str {
	case "message_stop", "response.completed", "response.incomplete":
		b.complete = true
	case "error", "response.failed":
		b.cause = fault.Of(0, string(data))
	case "":
		if gjson.GetBytes(data, "error").IsObject() {
			b.cause = fault.Of(0, string(data))
		}
		isLast := gjson.GetBytes(data, "choices.0.finish_reason").Str != "" || string(bytes.TrimSpace(data)) == "[DONE]"
		b.complete = b.complete || isLast
	}
	// The meter reports the call at its last event, so the outcome must be known by then.
	b.settle()
}

func (b *answerBody) settle() {
	if b.cause != fault.None || b.complete {
		b.end(Failure{Cause: b.cause})
	}
}

func (b *answerBody) end(f Failure) {
	ended := b.ended
	if ended == nil {
		return
	}
	b.ended = nil
	if f.Cause != fault.None {
		b.call.Cause = f.Cause
		b.call.Unserved = f.Cause.Passes()
	}
	ended(f)
}

func (b *answerBody) Read(p []byte) (int, error) {
	b.settle()
	if b.held.Len() > 0 {
		return b.held.Read(p)
	}
	b.timer.Reset(maxStreamGap)
	n, err := b.rest.Read(p)
	b.timer.Stop()
	if err == nil {
		return n, nil
	}
	if failure := b.broken(err, maxStreamGap); failure.Cause != fault.None {
		b.end(failure)
	}
	return n, err
}

// broken sorts an error in sending or reading. It is no failure of the provider's if the caller has hung up.
func (b *answerBody) broken(err error, timeout time.Duration) Failure {
	switch {
	case errors.Is(context.Cause(b.ctx), errSilent):
		return Failure{Cause: fault.Down, Err: errSilent, Silence: timeout}
	case b.ctx.Err() != nil:
		return Failure{}
	case errors.Is(err, ErrSignIn):
		return Failure{Cause: fault.BadKey, Err: err}
	default:
		return Failure{Cause: fault.Down, Err: err}
	}
}

func (b *answerBody) Close() error {
	defer b.cancel(nil)
	if b.rest == nil {
		return nil
	}
	return b.rest.Close()
}
