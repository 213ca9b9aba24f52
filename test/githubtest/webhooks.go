package githubtest

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	st "parley/test/surfacetest"
)

type delivery struct {
	ID     int       `json:"id"`
	GUID   string    `json:"guid"`
	At     time.Time `json:"delivered_at"`
	Again  bool      `json:"redelivery"`
	Status int       `json:"status_code"`
	Event  string    `json:"event"`
	body   []byte
}

// emit queues a webhook, if the app is sent such events. The payloads' members are joined.
func (r *Repo) emit(event string, by User, payloads ...json.RawMessage) {
	g := r.hub
	i, installed := g.installationOn(r.owner())
	if !installed || !slices.Contains(g.Events, event) {
		return
	}
	common := st.JSON(`{"repository":%s,"sender":%s,"installation":{"id":%s}}`, r.json(), userJSON(by), i.id)
	body := joined(joined(payloads...), common)
	g.queued = append(g.queued, delivery{GUID: rand.Text(), Event: event, body: body})
}

func action(name string) json.RawMessage { return st.JSON(`{"action":%s}`, name) }

// act makes a person's change between calls, and delivers the webhooks that it causes.
func (g *GitHub) act(change func()) {
	var due []delivery
	g.With(func() {
		change()
		due, g.queued = g.queued, nil
		if len(due) > 0 {
			g.newest = due[len(due)-1]
		}
	})
	for _, d := range due {
		g.deliver(d)
	}
}

// deliverLater sends what a call has queued, without holding up its answer. The caller holds the lock.
func (g *GitHub) deliverLater() {
	due := g.queued
	g.queued = nil
	if len(due) == 0 || g.T.Context().Err() != nil {
		return
	}
	g.delivering.Go(func() {
		for _, d := range due {
			g.deliver(d)
		}
	})
}

func (g *GitHub) awaitDeliveries() {
	// The test's context has ended, so no call that comes after the one under way starts a delivery.
	g.With(func() {})
	g.delivering.Wait()
}

func (g *GitHub) deliver(d delivery) int {
	d.At = time.Now()
	var to http.Handler
	g.With(func() { to = g.To })
	d.Status = http.StatusBadGateway
	if to != nil {
		signature := "sha256=" + st.Sign(g.Options.WebhookSecret, d.body)
		d.Status = st.Send(to, d.body, "Content-Type", "application/json", "X-GitHub-Event", d.Event,
			"X-GitHub-Delivery", d.GUID, "X-Hub-Signature-256", signature).Code
	}
	g.With(func() {
		d.ID = len(g.deliveries) + 1
		g.deliveries = append(g.deliveries, d)
	})
	return d.Status
}

// Send delivers any payload once, and returns the status.
func (g *GitHub) Send(event string, body []byte) int {
	d := delivery{GUID: rand.Text(), Event: event, body: body}
	g.With(func() { g.newest = d })
	return g.deliver(d)
}

// Again repeats the newest delivery that the app has not caused itself.
func (g *GitHub) Again() {
	var d delivery
	g.With(func() { d = g.newest })
	g.deliver(d)
}

// Unheard runs do, and no webhook tells of what happens meanwhile. No sweep of failed deliveries finds one either.
func (g *GitHub) Unheard(do func()) {
	var events []string
	g.With(func() { events, g.Events = g.Events, []string{} })
	do()
	g.With(func() { g.Events = events })
}

func (g *GitHub) serveDeliveries() {
	g.asApp("GET", "/app/hook/deliveries", func(c call) st.Answer {
		end := len(g.deliveries)
		if cursor, err := strconv.Atoi(c.query("cursor")); err == nil {
			end = cursor
		}
		start := max(end-pageSize(c), 0)
		page := append([]delivery{}, g.deliveries[start:end]...)
		slices.Reverse(page)
		answer := st.OK("%s", page)
		if start > 0 {
			answer.Header = http.Header{"Link": {g.link(c, "next", "cursor", start)}}
		}
		return answer
	})
	g.asApp("POST", "/app/hook/deliveries/{delivery_id}/attempts", func(c call) st.Answer {
		d := g.deliveries[c.number("delivery_id")-1]
		if time.Since(d.At) > 3*24*time.Hour {
			return st.Fail(http.StatusUnprocessableEntity)
		}
		d.Again = true
		g.Unlock()
		defer g.Lock()
		g.deliver(d)
		return st.Answer{Status: http.StatusAccepted, Body: st.JSON("{}")}
	})
}
