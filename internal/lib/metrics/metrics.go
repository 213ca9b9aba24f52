// Package metrics counts what this process does, for Prometheus. No label names a person, a channel or a conversation.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var seconds = prometheus.ExponentialBuckets(0.002, 3, 12)

// The metrics.
var (
	QueueWait = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "parley_queue_wait_seconds",
		Help:    "From a message's sending until its turn starts.",
		Buckets: seconds,
	}, []string{"agent"})
	FirstWords = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "parley_first_words_seconds",
		Help:    "From a message's sending until its surface has the agent's first words.",
		Buckets: seconds,
	}, []string{"surface"})
	Turns = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "parley_turns_total", Help: "Turns that have ended."}, []string{"agent", "ending"})
	Spend = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "parley_spend_dollars_total", Help: "What model calls have cost."}, []string{"agent"})
	SurfaceErrors = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "parley_surface_errors_total", Help: "Posts and edits that failed."}, []string{"surface", "fault"})
	DamagedSnapshots = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "parley_damaged_snapshots", Help: "Sleeping conversations with a damaged snapshot."}, []string{"snapshot"})
	DamagedBases = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "parley_damaged_bases", Help: "Stored bases that are damaged."})
	Sandboxes = promauto.NewGauge(prometheus.GaugeOpts{Name: "parley_sandboxes", Help: "Agents' sandboxes that are open."})
)

// App is an agent's connection to a surface.
type App struct {
	Agent, Surface string
	Connected      bool
}

// Handler serves the metrics, with Go's and the process's own. Apps are given for each request, since another node may
// be the one that listens.
func Handler(apps ...App) http.Handler {
	registry := prometheus.NewRegistry()
	connected := promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "parley_app_connected", Help: "1 while an app receives its messages, and else 0.",
	}, []string{"agent", "surface"})
	for _, app := range apps {
		gauge := connected.WithLabelValues(app.Agent, app.Surface)
		if app.Connected {
			gauge.Set(1)
		}
	}
	all := prometheus.Gatherers{prometheus.DefaultGatherer, registry}
	return promhttp.InstrumentMetricHandler(prometheus.DefaultRegisterer, promhttp.HandlerFor(all, promhttp.HandlerOpts{}))
}
