package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"parley/internal/app/ops"
	"parley/internal/app/resource"
)

const loginPath = "/v1/login"

type loginRequest struct{ Body resource.LoginCode }

func (s *Server) loginRoutes(api huma.API) {
	op := operation("login", "POST "+loginPath, "Trade a code from the console for a token, as `parley login` does")
	op.DefaultStatus = http.StatusCreated
	op.Security = nil
	route(s, api, op, func(ctx context.Context, _ ops.Caller, in *loginRequest) (resource.Token, error) {
		return s.ops.People.LogIn(ctx, in.Body)
	})

	op = operation("whoami", "GET "+loginPath, "Say whom the token acts as")
	route(s, api, op, func(_ context.Context, by ops.Caller, _ *struct{}) (resource.Login, error) {
		return by.Login(), nil
	})

	op = operation("logout", "DELETE "+loginPath, "Revoke the token that this request has")
	route(s, api, op, func(ctx context.Context, by ops.Caller, _ *struct{}) (resource.Login, error) {
		return by.Login(), s.ops.People.LogOut(ctx, by)
	})
}
