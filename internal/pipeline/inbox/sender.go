package inbox

import (
	"cmp"
	"context"
	"fmt"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/pipeline/command"
	"parley/internal/pipeline/followup"
	"parley/internal/surface"
)

// lookUpSender finds who wrote a message. Someone whom the surface will not vouch for is no member.
func lookUpSender(ctx context.Context, app surface.App, a agent.Agent, m chat.Inbound) (chat.Person, error) {
	lookUp := func() (chat.Person, error) { return followup.LookUp(ctx, app.Surface, m.Address, m.Sender) }
	p, err := surface.Retry(ctx, lookUp)
	switch {
	case err == nil:
		return p, nil
	case ctx.Err() == nil && !a.Allow.Members:
		return chat.Person{ID: m.Sender.ID, Name: m.Sender.Name}, nil
	default:
		// The message stays stored until the owner has mended the app's token.
		return p, fmt.Errorf("look up sender: %w", err)
	}
}

// admits applies the agent's `allow`. Where that goes by accounts, a member may still send !link to link theirs.
func (in *Inbox) admits(ctx context.Context, a agent.Agent, m chat.Inbound, call command.Call) (bool, error) {
	if call.Name == "link" && m.Sender.Member && (a.Allow.Linked || len(a.Allow.Accounts) > 0) {
		return true, nil
	}
	return in.Accounts.Admits(ctx, in.Store.Queries, a.Allow, m.Sender, m.Thread.Surface)
}

// refusal is what someone is told whom the agent does not serve.
func refusal(a agent.Agent) string {
	contact := cmp.Or(a.Contact, "the person who runs Parley for this workspace")
	return fmt.Sprintf("%s is not set up to answer you. To get access, ask %s.", a.Handle, contact)
}
