// Package panics keeps a bug in one piece of work from ending the whole process.
//
// Code that runs under these functions must release its locks with defer.
package panics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"
)

// Error is a panic that was caught. Its text has the stack, so it is for the log and never for people or agents.
type Error struct {
	value string
	stack []byte
}

func (e *Error) Error() string { return fmt.Sprintf("panic: %s\n%s", e.value, e.stack) }

func caught(value any) error { return &Error{value: fmt.Sprint(value), stack: debug.Stack()} }

// Is reports whether err is, or wraps, a panic that was caught.
func Is(err error) bool {
	_, found := errors.AsType[*Error](err)
	return found
}

// Catch returns the error of f, or an *Error if f panics.
func Catch(f func() error) (err error) {
	defer Recover(&err)
	return f()
}

// Recover is Catch for a function that defers it.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = caught(value)
	}
}

// Run is Catch for a function that cannot otherwise fail.
func Run(f func()) (err error) {
	defer Recover(&err)
	f()
	return nil
}

// Log runs f, which has no caller to tell of a panic.
func Log(log *slog.Logger, f func()) {
	if err := Run(f); err != nil {
		log.Error("a task failed", "err", err)
	}
}

// Handler tells report of each panic in next. The client's connection is cut, since a response may be half sent.
func Handler(next http.Handler, report func(error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			value := recover()
			if value == nil {
				return
			}
			if value != http.ErrAbortHandler { //nolint:errorlint // net/http compares it in this way
				report(caught(value))
			}
			panic(http.ErrAbortHandler)
		}()
		next.ServeHTTP(w, r)
	})
}

// Restart runs a loop that lasts until ctx ends, and runs it again after each panic.
func Restart(ctx context.Context, log *slog.Logger, loop func(context.Context)) {
	for {
		err := Run(func() { loop(ctx) })
		if err == nil {
			return
		}
		log.Error("a task failed, and will be started again", "err", err)
		select {
		case <-time.After(restartAfter):
		case <-ctx.Done():
			return
		}
	}
}

const restartAfter = 5 * time.Second
