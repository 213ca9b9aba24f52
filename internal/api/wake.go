package api

import (
	"context"
	"crypto/subtle"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/ops"
)

type wakeRequest struct {
	Key  string `header:"Idempotency-Key"`
	Body ops.Wake
}

// Wake serves the one route of the wake listener, to callers that have its token.
func Wake(token string, service *ops.Service, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	route(&server{ops: service, log: log}, describe(mux), huma.Operation{
		OperationID: "wake", Method: http.MethodPost, Path: "/v1/wake",
		Summary: "Start a conversation on a surface", DefaultStatus: http.StatusAccepted, MaxBodyBytes: maxBody,
	}, func(ctx context.Context, in *wakeRequest) (ops.Woken, error) {
		return service.Wake(ctx, in.Body, in.Key)
	})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Send wake.token as a bearer token.", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}
