package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
	"parley/internal/pipeline/schedule"
)

type scheduleRequest struct {
	ID string `path:"id"`
}

// scheduleChanged is the reply to a change, which a token may make without being able to read.
type scheduleChanged struct {
	ID string `json:"id"`
}

func (s *Server) scheduleRoutes(api huma.API) {
	op := operation("schedules", "GET /v1/schedules", "List people's schedules, each with its last run", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (resource.Schedules, error) {
		return s.ops.Schedules.List(ctx, by)
	})

	op = operation("schedule", "GET /v1/schedules/{id}", "Get a schedule, with its history", resource.Read)
	route(s, api, op, func(ctx context.Context, by ops.Caller, in *scheduleRequest) (resource.Schedule, error) {
		return s.ops.Schedules.Get(ctx, by, in.ID)
	})

	for _, change := range []struct {
		action         schedule.Action
		route, summary string
		status         int
	}{
		{schedule.Pause, "POST /v1/schedules/{id}/pause", "Pause a schedule", http.StatusOK},
		{schedule.Resume, "POST /v1/schedules/{id}/resume", "Resume a schedule", http.StatusOK},
		{schedule.Run, "POST /v1/schedules/{id}/run", "Run a schedule now, as its author", http.StatusAccepted},
		{schedule.Remove, "DELETE /v1/schedules/{id}", "Remove a schedule, with its history", http.StatusOK},
	} {
		summary := change.summary + "; another person's also needs operate"
		op = operation(string(change.action)+"-schedule", change.route, summary, resource.Write)
		op.DefaultStatus = change.status
		route(s, api, op, func(ctx context.Context, by ops.Caller, in *scheduleRequest) (scheduleChanged, error) {
			return scheduleChanged{ID: in.ID}, s.ops.Schedules.Change(ctx, by, in.ID, change.action)
		})
	}
}
