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

// Handler serves the metrics, with Go's and the process's own.
func Handler() http.Handler { return promhttp.Handler() }
