package forgetext

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"parley/internal/domain/forge"
	"parley/internal/lib/panics"
	"parley/internal/lib/secret"
	"parley/internal/surface"
)

// Failures describes one repository's failed checks.
type Failures struct {
	From       Logs
	Repository string
	Masker     *secret.Masker
	Log        *slog.Logger

	// Listed checks are named at all. The first Logs of those come with their summaries, and with LogBytes of each log.
	Listed, Logs, LogBytes int
	// Within bounds the reading of the logs.
	Within time.Duration
}

// Describe does not fail, since the agent can often find a cause without a log.
func (f Failures) Describe(ctx context.Context, failed []forge.Check) string {
	ctx, cancel := context.WithTimeout(ctx, f.Within)
	defer cancel()
	parts := make([]string, min(len(failed), f.Listed))
	var reading sync.WaitGroup
	for i, c := range failed[:len(parts)] {
		if i >= f.Logs {
			parts[i] = Check(forge.Check{ID: c.ID, Name: c.Name, State: c.State}, f.Masker)
			continue
		}
		parts[i] = Check(c, f.Masker)
		reading.Go(func() { panics.Log(f.Log, func() { parts[i] += "\n" + f.logOf(ctx, c) }) })
	}
	reading.Wait()
	if more := len(failed) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("[%d more failed checks are left out.]", more))
	}
	return strings.Join(parts, "\n\n")
}

func (f Failures) logOf(ctx context.Context, c forge.Check) string {
	end, err := logEnd(ctx, f.From, f.Repository, c.ID, f.LogBytes, f.Masker)
	if errors.Is(err, surface.ErrNoLog) {
		return "The forge holds no log of it."
	}
	if err != nil {
		f.Log.Warn("cannot read a check's log", "repository", f.Repository, "check", c.ID, "err", err)
		return "Its log could not be read just now."
	}
	return "The end of its log:\n" + end
}
