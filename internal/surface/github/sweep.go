package github

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

const (
	// maxTries keeps a delivery that always fails from being asked for without end.
	maxTries = 5
	// triesWithin covers that many sweeps.
	triesWithin = 30 * time.Minute
)

var nextPage = regexp.MustCompile(`<[^>?]*(\?[^>]*)>; rel="next"`)

// CatchUp implements surface.BacklogReader. GitHub repeats no delivery by itself, so it is asked for those that failed.
func (a *App) CatchUp(ctx context.Context, since time.Time, _ []chat.Thread, _ func(chat.Inbound) error) error {
	failed, err := a.failed(ctx, since)
	if err != nil {
		return err
	}
	for _, d := range slices.Backward(failed) {
		_, err := surface.Retry(ctx, func() (surface.Reply, error) {
			return a.asApp(ctx, http.MethodPost, "/app/hook/deliveries/"+d.id+"/attempts", nil)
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

// delivery is one try. An event's tries share a guid.
type delivery struct{ id, guid string }

// failed lists the events whose tries since a time have all failed, newest first.
// A repeat counts too, since the first try may be from before that time.
func (a *App) failed(ctx context.Context, since time.Time) (all []delivery, _ error) {
	tries := map[string]int{}
	stored := map[string]bool{}
	for query := "?per_page=100"; query != ""; {
		r, err := a.asApp(ctx, http.MethodGet, "/app/hook/deliveries"+query, nil)
		if err != nil {
			return nil, err
		}
		query = ""
		if next := nextPage.FindStringSubmatch(r.Header.Get("Link")); next != nil {
			query = next[1]
		}
		for _, d := range r.Array() {
			guid := d.Get("guid").Str
			early := since.Sub(d.Get("delivered_at").Time())
			if early > 0 && len(all) == 0 || early > triesWithin {
				query = ""
				break
			}
			tries[guid]++
			if d.Get("status_code").Int()/100 == 2 {
				stored[guid] = true
			}
			if !stored[guid] && early <= 0 && tries[guid] == 1 {
				all = append(all, delivery{id: d.Get("id").Raw, guid: guid})
			}
		}
	}
	return slices.DeleteFunc(all, func(d delivery) bool { return stored[d.guid] || tries[d.guid] > maxTries }), nil
}
