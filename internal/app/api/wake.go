package api

import (
	"context"
	"crypto/subtle"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"parley/internal/app/ops"
)

type wakeRequest struct {
	Key  string `header:"Idempotency-Key"`
	Body ops.Wake
}

// Wake serves the one route of the wake listener, to callers that have its token.
func Wake(token string, service *ops.Service, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	(&Server{ops: service, log: log}).wakeRoute(describe(mux))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "Send wake.token as a bearer token.", http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) wakeRoute(api huma.API) {
	op := operation("wake", "POST /v1/wake",
		"Start a conversation on a surface; served only on wake.listen, with wake.token")
	op.DefaultStatus = http.StatusAccepted
	route(s, api, op, func(ctx context.Context, _ ops.Caller, in *wakeRequest) (ops.Woken, error) {
		return s.ops.Wake(ctx, in.Body, in.Key)
	})
}

// describeWake adds the wake route to another API's description, without serving it there.
func describeWake(to huma.API) {
	unserved := humago.New(http.NewServeMux(), huma.Config{OpenAPI: to.OpenAPI(), Formats: huma.DefaultFormats})
	(&Server{}).wakeRoute(unserved)
}
