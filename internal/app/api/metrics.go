package api

import (
	"net/http"

	"parley/internal/app/resource"
	"parley/internal/lib/metrics"
)

func (s *Server) serveMetrics(w http.ResponseWriter, r *http.Request) {
	by := caller(r.Context())
	if !by.Can(resource.Read) {
		http.Error(w, "This needs a token that can read.", http.StatusForbidden)
		return
	}
	// The other metrics are wanted most when the database is out of reach.
	presences, err := s.ops.People.Presences(r.Context(), by)
	if err != nil {
		s.log.Warn("cannot read the apps' health", "err", err)
	}
	var apps []metrics.App
	for agent, all := range presences {
		for _, p := range all {
			apps = append(apps, metrics.App{Agent: string(agent), Surface: string(p.On), Connected: p.Problem == ""})
		}
	}
	metrics.Handler(apps...).ServeHTTP(w, r)
}
