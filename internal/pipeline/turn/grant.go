package turn

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"parley/internal/domain/policy"
	"parley/internal/gateway/git"
	"parley/internal/lib/async"

	"parley/internal/gateway/model"
	"parley/internal/people/login"
	"parley/internal/workspace/worker"
)

// maxRefusals is how many refused hosts one answer names. Others are named when they are next refused.
const maxRefusals = 3

// grant is what the turn lends the gateway. Its callbacks run on the gateway's goroutines.
func (t *turn) grant(ctx context.Context) worker.Grant {
	var named atomic.Int32
	g := worker.Grant{
		Tools: t.guardTool, Panicked: t.crashed, Reach: t.approvals.ClearHost,
		Git: git.Grant{
			Tracker: t.tracker(), Current: t.repo,
			Failed: func(err error) { t.log.Warn("cannot use a repository", "err", err) },
			Permit: t.permitPush,
		},
		Refused: func(entry string) {
			if named.Load() >= maxRefusals || t.audience.Held() {
				return
			}
			text := fmt.Sprintf("The sandbox refused %s. To allow it, add to this agent: network: [%q]", entry, entry)
			told, err := t.audience.NoticeOnce(ctx, "host "+entry, t.Masker.Mask(text))
			if told {
				named.Add(1)
			}
			if err != nil {
				t.log.Error("cannot record a refused host", "err", err)
			}
		},
	}
	if t.payer.Kind == login.Key {
		g.Model = &model.Grant{
			Login: t.payer.Login,
			Admit: func(call context.Context) error {
				call, cancel := async.Within(call, t.ctx)
				defer cancel()
				return t.meter.Admit(call)
			},
			Meter: func(c model.Call) { t.meter.Charge(ctx, c) },
		}
	}
	return g
}

// ownGrant is for Parley's own steps, and the owner's script. They have nothing of the speaker's to carry out.
func (t *turn) ownGrant(ctx context.Context) worker.Grant {
	g := t.grant(ctx)
	g.Model, g.Tools, g.Reach = nil, nil, func(context.Context, string) error { return nil }
	return g
}

// permitPush has the policy decide on a push. With no rule, one to another ref than the conversation's own asks.
// One that would undo what a person did asks even where a rule allows pushes.
func (t *turn) permitPush(ctx context.Context, repo git.Repo, p git.Push) error {
	ctx, cancel := async.Within(ctx, t.ctx)
	defer cancel()
	c := call{tool: "push", does: "Moves a ref in a repository, with force if need be.", usual: policy.Ask, outward: true}
	if p.Deletes() {
		c.does = "Deletes a ref in a repository."
	} else if p.Own || p.Ref == "refs/heads/"+t.spec.Branch(repo) {
		c.usual = policy.Allow
	}
	if p.Loss.Any() {
		c.does = "Undoes something that a person did in a repository."
		c.alwaysAsks = true
	}
	c.arguments, _ = json.Marshal(struct {
		Repository string `json:"repository"`
		Ref        string `json:"ref"`
		From       string `json:"from"`
		To         string `json:"to"`
		Undoes     string `json:"undoes,omitempty"`
	}{repo.URL, p.Ref, p.Old[:12], p.New[:12], p.Loss.String()})
	_, _, err := t.clear(ctx, c)
	if err != nil && p.Loss.Any() {
		return fmt.Errorf("%w. %s Fetch, and build on what they left", err, p.Loss)
	}
	return err
}
