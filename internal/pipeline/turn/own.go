package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/policy"
	"parley/internal/gateway/tools"
	"parley/internal/pipeline/audience"
	"parley/internal/runtime"
	"parley/internal/store"
	"parley/internal/surface"
)

// usually is what becomes of a call of Parley's own tools when no rule speaks of it.
var usually = map[string]policy.Action{
	tools.Attach.Name: policy.Allow, tools.Ask.Name: policy.Allow, tools.Send.Name: policy.Ask, tools.Propose.Name: policy.Allow, tools.Post.Name: policy.Deny, tools.Deliveries.Name: policy.Deny,
}

func (t *turn) ownTools() []tools.Tool {
	all := []tools.Tool{tools.Attach, tools.Ask, tools.Send}
	if len(t.proposable()) > 0 {
		all = append(all, tools.Propose)
	}
	if t.surface != nil {
		all = append(all, tools.Post, tools.Deliveries)
	}
	return all
}

func (t *turn) routeOwn(ctx context.Context, tool tools.Tool, c *call) (func(json.RawMessage) (tools.Result, error), error) {
	c.usual, c.outward = usually[tool.Name], tool.Name == tools.Send.Name || tool.Name == tools.Post.Name || tool.Name == tools.Propose.Name
	do := map[string]func(context.Context, audience.Pass, tools.Arguments) (string, error){
		tools.Attach.Name: t.attach, tools.Ask.Name: t.askTool, tools.Send.Name: t.send, tools.Propose.Name: t.propose, tools.Post.Name: t.post, tools.Deliveries.Name: t.deliveries,
	}[tool.Name]
	return func(text json.RawMessage) (tools.Result, error) {
		// Only the schema's own names are read, since Go would also take them in another letter case.
		var members map[string]json.RawMessage
		var arguments tools.Arguments
		if err := json.Unmarshal(text, &members); err != nil {
			return tools.Result{}, err
		}
		for name := range members {
			if !slices.Contains(c.schema.Root().Names(), name) {
				return tools.Result{}, fmt.Errorf("%s takes no %.40q", tool.Name, name)
			}
		}
		if err := json.Unmarshal([]byte(t.Masker.Mask(string(text))), &arguments); err != nil {
			return tools.Result{}, err
		}
		said, err := do(ctx, *c.pass, arguments)
		return tools.Say(said), err
	}, c.schema.Check(c.arguments)
}

func (t *turn) askTool(ctx context.Context, pass audience.Pass, a tools.Arguments) (string, error) {
	outcome, err := t.approvals.Question(ctx, runtime.Question{Text: a.Question, Choices: a.Choices}, string(a.Fields))
	return outcome.Say(), err
}

func (t *turn) send(ctx context.Context, pass audience.Pass, a tools.Arguments) (string, error) {
	target := surface.Target{Person: a.User, Channel: a.Channel, Thread: a.Thread}
	if !target.Single() {
		return "", errors.New("give exactly one of channel, user and thread")
	}
	to, err := t.audience.Locate(ctx, target)
	if err != nil && surface.Classify(err).Final() {
		return "", fmt.Errorf("nothing was sent: %w", err)
	} else if err != nil {
		return "", t.hide(errors.New("nothing was sent, since the surface is out of reach"), err)
	}
	err = t.audience.Send(ctx, pass, to, a.Text)
	return "It is on its way.", t.hide(errors.New("nothing was sent"), err)
}

func (t *turn) post(ctx context.Context, pass audience.Pass, a tools.Arguments) (string, error) {
	var buttons []chat.Button
	for _, b := range a.Buttons {
		buttons = append(buttons, chat.Button{Label: b.Label, URL: b.URL})
	}
	err := t.audience.Post(ctx, pass, audience.Line{Text: a.Text, Buttons: buttons, SpeakerOnly: a.Private})
	return "It is on its way.", t.hide(errors.New("nothing was posted"), err)
}

func (t *turn) deliveries(ctx context.Context, _ audience.Pass, _ tools.Arguments) (string, error) {
	rows, err := t.Store.LaneMessages(ctx, store.Lane(t.row.App, t.last().Thread))
	var list strings.Builder
	for _, m := range rows {
		fmt.Fprintf(&list, "%s %s: %s\n", m.SentAt.UTC().Format(time.RFC3339), m.MessageID, m.Reason.Sentence(t.agent.Handle))
	}
	return list.String(), t.hide(errors.New("they could not be read"), err)
}

// hide logs a cause, which may name hosts and paths, and returns what the agent is told in its place.
func (t *turn) hide(told, cause error) error {
	if cause == nil {
		return nil
	}
	if !t.ending() {
		t.log.Error(told.Error(), "err", cause)
	}
	return told
}
