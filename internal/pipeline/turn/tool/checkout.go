package tool

import (
	"context"

	"parley/internal/domain/policy"
	"parley/internal/pipeline/turnspec"
)

// checkout does not stay inside, since the repository's host learns the name that the agent gives.
var checkout = define(definition{
	Name: "checkout",
	Description: "Check out another git repository in the working tree, and get its folder. " +
		"It stays with this conversation. Use this and not git clone for a repository that you will work on.",
	Schema: `{"type":"object","required":["repository"],"properties":{
		"repository":{"type":"string","minLength":1,"maxLength":1000,"description":"OWNER/NAME, or its URL."},
		"branch":{"type":"string","maxLength":250,"description":"Where work starts, if not at the usual branch."}}}`,
	Usual:   policy.Allow,
	Offered: func(spec turnspec.Spec, _ *turnspec.Guard) bool { return len(spec.Agent.RepoPatterns) > 0 },
}, runCheckout)

type checkoutArguments struct {
	Repository string `json:"repository"`
	Branch     string `json:"branch"`
}

func runCheckout(ctx context.Context, c call, a checkoutArguments) (string, error) {
	return c.Additions.Add(ctx, a.Repository, a.Branch, c.CheckOut)
}
