package tool

import (
	"context"
	"fmt"
	"strings"
	"time"

	"parley/internal/domain/policy"
	"parley/internal/store"
)

var deliveries = define(definition{
	Name: "deliveries",
	Description: "List the newest messages that Parley received in this thread, " +
		"each with the reason that it was answered or left alone.",
	Schema:      `{"type":"object","properties":{}}`,
	Usual:       policy.Deny,
	StaysInside: true,
	Offered:     hasThread,
}, runDeliveries)

type deliveriesArguments struct{}

func runDeliveries(ctx context.Context, c call, _ deliveriesArguments) (string, error) {
	messages, err := c.Store.LaneMessages(ctx, store.Lane(c.Spec.Conversation.App, c.Spec.Message().Thread))
	if err != nil {
		return "", c.Approvals.Conceal("they could not be read", err)
	}
	var list strings.Builder
	for _, m := range messages {
		sentAt := m.SentAt.UTC().Format(time.RFC3339)
		fmt.Fprintf(&list, "%s %s: %s\n", sentAt, m.MessageID, m.Reason.Sentence(c.Spec.Agent.Handle))
	}
	return list.String(), nil
}
