package turnspec

import (
	"context"

	"parley/internal/gateway/connector"
	"parley/internal/pipeline/audience"
)

// ResolveVisit is Resolve for a sandbox that is woken for visitors. The spec has no payer, no model, and nobody's
// personal connections.
func (r *Resolver) ResolveVisit(ctx context.Context, request Request, seenBy *audience.Audience) (Spec, error) {
	spec := Spec{Request: request, Audience: seenBy}
	if err := r.narrowAgent(ctx, &spec); err != nil {
		return spec, err
	}
	for _, server := range spec.Agent.Servers {
		if server.Personal == "" {
			spec.Servers = append(spec.Servers, connector.Access{Server: server})
		}
	}
	return spec, ctx.Err()
}
