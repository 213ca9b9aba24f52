package ops

import (
	"context"
	"slices"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/surface/room"
)

// isWritten reports whether a post holds what a person wrote.
func (p Post) isWritten() bool {
	return !p.Author.Bot && p.Content.V.Opens == "" && !p.Content.V.Deleted
}

func (p Post) isBy(by Caller) bool { return p.Person == by.Person.ID && !p.Disowned }

// MayEdit reports whether the caller can change the post's text.
func (p Post) MayEdit(by Caller, r Room) bool { return p.isWritten() && p.isBy(by) && r.Closed == "" }

// MayDelete reports whether the caller can delete the post. They can after its room is archived, too.
func (p Post) MayDelete(by Caller, r Room) bool {
	return p.isWritten() && r.Acts && (p.isBy(by) || by.Can(resource.Operate))
}

// EditablePost finds a post that the caller can edit.
func (s *Rooms) EditablePost(ctx context.Context, by Caller, id, post string) (Room, Post, error) {
	r, err := s.open(ctx, by, id)
	if err != nil {
		return r, Post{}, err
	}
	p, err := s.RoomPost(ctx, by, r, post)
	switch {
	case err != nil:
		return r, p, err
	case p.Content.V.Deleted:
		return r, p, refuse(Conflict, "that post has been deleted")
	case !p.MayEdit(by, r):
		return r, p, refuse(Forbidden, "only the person who wrote a post edits it")
	}
	return r, p, nil
}

// EditPost changes the text of the caller's own post. The change and the agents' news of it are stored together.
func (s *Rooms) EditPost(ctx context.Context, by Caller, id, post, text string) error {
	r, p, err := s.EditablePost(ctx, by, id, post)
	if err != nil {
		return err
	}
	text = tidyText(text)
	if err := checkPost(text, len(p.Content.V.Files) > 0); err != nil {
		return err
	}
	text, err = s.screen(ctx, by, text)
	if err != nil || text == p.Content.V.Text {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		edited, err := s.Hub.Rewrite(ctx, tx, r.ID, p.ID, func(said *store.Said) { said.Text, said.Edited = text, true })
		if err != nil || edited.Content.V.Deleted {
			return err
		}
		return s.tellAgents(ctx, tx, edited, chat.Edited)
	})
}

// DeletePost deletes a person's post with its files, and the copies that forks have made of it. An operator can delete
// another person's, which is audited.
func (s *Rooms) DeletePost(ctx context.Context, by Caller, id, post string) error {
	r, err := s.Get(ctx, by, id)
	if err != nil {
		return err
	}
	p, err := s.RoomPost(ctx, by, r, post)
	if err != nil || p.Content.V.Deleted {
		return err
	}
	if !p.MayDelete(by, r) {
		return refuse(Forbidden, "only a person's post can be deleted, by its author or an operator")
	}
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		removed, err := s.Hub.Remove(ctx, tx, r.ID, p.ID)
		if err != nil {
			return err
		}
		for _, gone := range removed {
			if err := s.tellAgents(ctx, tx, gone, chat.Deletion); err != nil {
				return err
			}
		}
		if p.isBy(by) {
			return nil
		}
		return tx.Audit(ctx, by.audited(), store.PostDeleted, p.Author.Name, "their post "+string(p.ID)+" in "+r.ID)
	})
	if err != nil {
		return err
	}
	// A fork's copy has no files of its own, so those stay with the original.
	return s.Files.Drop(context.WithoutCancel(ctx), room.Topic(r.ID), func(kept store.File) bool {
		return slices.ContainsFunc(p.Content.V.Files, func(f chat.File) bool { return f.Ref == kept.ID })
	})
}

// tellAgents puts a post's edit or deletion in the inbox of each agent that has the post, or that it now mentions.
func (s *Rooms) tellAgents(ctx context.Context, tx *store.Tx, p store.RoomPost, kind chat.Kind) error {
	r, err := tx.GetRoom(ctx, p.RoomID)
	if err != nil {
		return err
	}
	m, err := s.Hub.Inbound(ctx, tx.Queries, r, p)
	if err != nil {
		return err
	}
	m.Kind, m.ID, m.Of = kind, chat.MessageID(store.NewID()), p.ID
	m.PostedAt = p.CreatedAt.Time
	// A change comes after its post, also when the clock has been set back.
	m.SentAt = slices.MaxFunc([]time.Time{time.Now(), m.PostedAt.Add(time.Microsecond)}, time.Time.Compare)

	hearers, err := holders(ctx, tx, p.ID)
	if err != nil {
		return err
	}
	for _, person := range m.Mentions {
		if a, ok := room.AgentOf(person); ok && !m.Direct {
			hearers = append(hearers, a)
		}
	}
	// The inbox takes each message once, so an agent may be listed twice.
	for _, a := range hearers {
		if err := s.Inbox.Add(ctx, tx, s.Hub.App(a), m); err != nil {
			return err
		}
	}
	return nil
}

// holders lists the agents that have a post in their inbox or in a conversation.
func holders(ctx context.Context, tx *store.Tx, post chat.MessageID) (all []chat.AgentID, _ error) {
	copies, err := tx.FindMessages(ctx, post)
	if err != nil {
		return nil, err
	}
	for _, m := range copies {
		all = append(all, m.Agent)
	}
	inputs, err := tx.FindInputs(ctx, post)
	for _, in := range inputs {
		all = append(all, in.Agent)
	}
	return all, err
}
