package store

import (
	"context"

	"parley/internal/domain/chat"
)

// RoomKind says what a room is.
type RoomKind string

// The kinds. A fork of a channel is a channel, and one of a DM is a DM.
// Elsewhere holds only another surface's settings.
const (
	Channel   RoomKind = "channel"
	DM        RoomKind = "dm"
	Huddle    RoomKind = "huddle"
	Elsewhere RoomKind = "elsewhere"
)

// Said is what a post in a room holds.
type Said struct {
	// Text is a person's Markdown, and View an agent's message.
	Text  string      `json:"text,omitempty"`
	View  chat.View   `json:"view,omitzero"`
	Files []chat.File `json:"files,omitempty"`
	// Opens is the fork or the huddle that the post announces.
	Opens string `json:"opens,omitempty"`
	// Edited is set once its author has changed the text. A post that is Deleted holds nothing else.
	Edited  bool `json:"edited,omitempty"`
	Deleted bool `json:"deleted,omitempty"`
}

// ForkSuffix makes the id of a row's copy in a fork from the id of the original.
func ForkSuffix(fork string) string { return "." + fork }

// The JSON columns of rooms.
type (
	Content = JSON[Said]
	Roster  = JSON[[]chat.AgentID]
)

// SetPrivate changes who can read a room, its forks and huddles, and their conversations.
func (tx *Tx) SetPrivate(ctx context.Context, root string, private bool) error {
	if err := tx.setRoomsPrivate(ctx, root, private); err != nil {
		return err
	}
	return tx.setConversationsPrivate(ctx, root, private)
}

// Disown takes all that is private from an account's name, so that its next holder has none of it.
func (tx *Tx) Disown(ctx context.Context, account string) error {
	if err := tx.dropReader(ctx, account); err != nil {
		return err
	}
	if err := tx.dropCreator(ctx, account); err != nil {
		return err
	}
	if err := tx.disownPosts(ctx, account); err != nil {
		return err
	}
	return tx.dropPrivateNotices(ctx, account)
}

// SettingsOf returns the room that holds the settings of a thread's channel, or the zero one.
func (q *Queries) SettingsOf(ctx context.Context, t chat.Thread) (r Room, err error) {
	if t.Surface == chat.Rooms {
		r, err = q.GetRoom(ctx, t.Channel)
	} else {
		r, err = q.RoomAt(ctx, t.Surface, t.Channel)
	}
	if NotFound(err) {
		return Room{}, nil
	}
	return r, err
}
