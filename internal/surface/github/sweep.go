package github

import (
	"context"
	"slices"
	"time"

	gh "github.com/google/go-github/v93/github"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	// maxTries keeps a delivery that always fails from being asked for without end.
	maxTries = 5
	// triesWithin covers that many sweeps.
	triesWithin = 30 * time.Minute
)

// CatchUp implements surface.BacklogReader. GitHub repeats no delivery by itself, so it is asked for those that failed.
func (a *App) CatchUp(ctx context.Context, since time.Time, _ []chat.Thread, _ func(chat.Inbound) error) error {
	client, err := a.asApp()
	if err != nil {
		return err
	}
	failed, err := failedDeliveries(ctx, client, since)
	if err != nil {
		return err
	}
	for _, d := range slices.Backward(failed) {
		err := surface.Repeat(ctx, (*surface.Error).Temporary, func() error {
			_, _, err := client.Apps.RedeliverHookDelivery(ctx, d.id)
			return accepted(err)
		})
		if err != nil && !surface.Classify(err).Final() {
			return err
		}
		if err != nil {
			a.env.Log.Warn("GitHub will not repeat a delivery", "err", err)
		}
	}
	return nil
}

// attempt is one try to deliver an event. An event's tries share a guid.
type attempt struct {
	id   int64
	guid string
}

// failedDeliveries lists the events whose tries since a time have all failed, newest first.
// A repeat counts too, since the first try may be from before that time.
func failedDeliveries(ctx context.Context, client *gh.Client, since time.Time) (all []attempt, _ error) {
	tries := map[string]int{}
	stored := map[string]bool{}
	for d, err := range client.Apps.ListHookDeliveriesIter(ctx, &gh.ListCursorOptions{PerPage: pageSize}) {
		if err != nil {
			return nil, err
		}
		guid := d.GetGUID()
		early := since.Sub(d.GetDeliveredAt().Time)
		if early > 0 && len(all) == 0 || early > triesWithin {
			break
		}
		tries[guid]++
		if d.GetStatusCode()/100 == 2 {
			stored[guid] = true
		}
		if !stored[guid] && early <= 0 && tries[guid] == 1 {
			all = append(all, attempt{id: d.GetID(), guid: guid})
		}
	}
	return slices.DeleteFunc(all, func(d attempt) bool { return stored[d.guid] || tries[d.guid] > maxTries }), nil
}
