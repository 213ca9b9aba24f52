package turnspec

import (
	"context"

	"parley/internal/domain/chat"
	"parley/internal/surface"
)

// SpeakerOn gives the speaker's id on a repository's forge: their own there, or one that their account is linked to.
// It is "" if they have none, and for a trigger, a wake and a bot.
func (g *Guard) SpeakerOn(ctx context.Context, url string) (chat.PersonID, error) {
	sender := g.spec.Message().Sender
	on := g.surfaceOf(url)
	if on == "" || sender.Bot || sender.ID == chat.Platform.ID {
		return "", nil
	}
	if on == g.spec.Conversation.Surface {
		return sender.ID, nil
	}
	account, err := g.resolver.Logins.Accounts.Of(ctx, g.resolver.Store, g.spec.Speaker())
	for _, identity := range account.Identities {
		if at, person := identity.Split(); at == on {
			return person, err
		}
	}
	return "", err
}

// surfaceOf names the forge on which the agent has an app for a repository, or is "".
func (g *Guard) surfaceOf(url string) chat.Surface {
	for _, app := range g.resolver.Apps.Get() {
		if host, ok := app.Surface.(surface.Forge); ok && app.Agent == g.spec.Agent.ID && host.Hosts(url) {
			return app.On
		}
	}
	return ""
}

// MayPushWorkflows reports whether the agent, as it is configured now, may ask to change workflow files.
func (g *Guard) MayPushWorkflows() bool {
	return g.resolver.Agents.Get()[g.spec.Agent.ID].PushWorkflows
}
