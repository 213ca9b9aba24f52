package inbox

import (
	"cmp"
	"context"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface"
)

// conversationKey names an agent's conversation in a thread.
func conversationKey(agent chat.AgentID, t chat.Thread) store.FindConversationParams {
	return store.FindConversationParams{
		Surface: t.Surface, Workspace: t.Workspace, Channel: t.Channel, Thread: t.ID, Agent: agent,
	}
}

// newConversation is the row for an agent's conversation in a thread.
func newConversation(app chat.AppID, agent chat.AgentID, t chat.Thread, place chat.Place) store.AddConversationParams {
	return store.AddConversationParams{
		ID:        store.NewConversationID(),
		Surface:   t.Surface,
		Workspace: t.Workspace,
		Channel:   t.Channel,
		Thread:    t.ID,
		Agent:     agent,
		App:       app,
		Place:     cmp.Or(place.Name, t.Channel),
		Private:   place.Private,
		Now:       store.Now(),
	}
}

// beginConversation adds a conversation, unless the agent has one in that thread, and returns the one that stands.
func beginConversation(ctx context.Context, tx *store.Tx, c store.AddConversationParams) (store.Conversation, error) {
	// A message that was on its way when its channel moved has the old id.
	channel, err := tx.ChannelNow(ctx, c.Surface, c.Channel)
	if err != nil {
		return store.Conversation{}, err
	}
	c.Channel = channel
	if err := tx.AddConversation(ctx, c); err != nil {
		return store.Conversation{}, err
	}
	thread := chat.Thread{Surface: c.Surface, Workspace: c.Workspace, Channel: c.Channel, ID: c.Thread}
	return tx.FindConversation(ctx, conversationKey(c.Agent, thread))
}

// followRepository keeps a conversation on a forge up with its repository's name and visibility. A conversation that
// has been private stays so, since its turns hold more than the thread shows.
func followRepository(ctx context.Context, tx *store.Tx, app surface.App, c store.Conversation, now chat.Place) error {
	_, onForge := app.Surface.(surface.Forge)
	name, private := cmp.Or(now.Name, c.Place), c.Private || now.Private
	if !onForge || name == c.Place && private == c.Private {
		return nil
	}
	return tx.SetPlace(ctx, c.ID, name, private)
}
