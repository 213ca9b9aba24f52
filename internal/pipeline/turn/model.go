package turn

import (
	"context"
	"encoding/json"

	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/lib/async"
	"parley/internal/people/login"
	"parley/internal/pipeline/followup"
	"parley/internal/workspace/worker"
)

// model is how the agent's program must call the model for the turn's present payer.
func (r *run) model() worker.Model {
	agent, conversation := r.spec.Agent, r.spec.Conversation
	return worker.Model{
		Name:      r.spec.Model,
		Provider:  r.spec.Payer.Mode(),
		Effort:    agent.EffortIn(conversation.Effort),
		WebSearch: r.offersSearch(),
		HourCache: agent.CachesForAnHour(followup.OneShot(conversation, agent)),
	}
}

// offersSearch keeps the tool from a program that could never use it. The gateway decides each search.
func (r *run) offersSearch() bool {
	if !r.spec.Agent.WebSearch || !r.spec.Payer.Mode().Kind.Searches() || r.spec.Audience.Held() {
		return false
	}
	action := r.guard.Rule(event.WebSearch, policy.Allow).Action
	if r.spec.Payer.Kind == login.Plan {
		// No gateway sees a plan's searches, and Codex does not ask before one.
		return action == policy.Allow
	}
	return action != policy.Deny
}

// clearSearch runs on the gateway's goroutines, and may wait for a person.
func (r *run) clearSearch(ctx context.Context, commands json.RawMessage) error {
	defer r.turn.waits.Begin()()
	ctx, cancel := async.Within(ctx, r.turn.ctx)
	defer cancel()
	return r.approvals.ClearSearch(ctx, commands)
}
