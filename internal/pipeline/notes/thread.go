// Package notes finds the notes that a thread may read, and writes notes with their limits and their audit entries.
// Commands, agents' proposals, the console and the API all come through it.
package notes

import (
	"context"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/domain/note"
	"parley/internal/domain/route"
	"parley/internal/gateway/git"
	"parley/internal/people/account"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// Thread is a conversation's thread at the time of one message.
type Thread struct {
	note.Reader
	conversation store.Conversation
	message      chat.Inbound
	accounts     account.Registry
	q            *store.Queries
}

// In describes a conversation's thread. The message must have been located, so that it says who can read it.
func In(
	ctx context.Context, q *store.Queries, accounts account.Registry, c store.Conversation, m chat.Inbound,
) (Thread, error) {
	t := Thread{conversation: c, message: m, accounts: accounts, q: q}
	t.Place = placeOf(c, m)
	if c.Surface == chat.Rooms {
		if err := t.describeRoom(ctx); err != nil {
			return t, err
		}
	}
	t.Stranger = m.Work.Fork
	if !t.Direct {
		return t, nil
	}
	speaker, err := accounts.Of(ctx, q, t.speaker())
	if err != nil {
		return t, err
	}
	t.Stranger = t.Stranger || !IsInsider(m.Sender.Member, speaker.Role)
	alone, err := t.hasOnlyReader(ctx, speaker)
	if alone {
		t.Identities = append(speaker.AllIdentities(), t.speaker())
	}
	return t, err
}

// hasOnlyReader is false for a DM that an admin has let someone else read. The grant is for no other DM.
func (t Thread) hasOnlyReader(ctx context.Context, speaker account.Account) (bool, error) {
	place := string(t.conversation.Root())
	if t.Surface == chat.Rooms {
		place = t.Channel
	}
	readers, err := t.q.ListReaders(ctx, place)
	return err == nil && !slices.ContainsFunc(readers, func(name string) bool { return name != speaker.Name }), err
}

func placeOf(c store.Conversation, m chat.Inbound) note.Place {
	p := note.Place{
		Surface: c.Surface, Channel: c.Channel, Name: m.Place.Name,
		// Others can read a conversation that came through the API, even if only one person speaks there.
		Direct:    m.Direct && !m.Public && c.Surface != chat.API,
		Private:   m.Place.IsPrivateOr(c.Private),
		Guessed:   c.Private && m.Place.Guessed,
		Outsiders: m.Public,
		Forge:     m.Work.URL != "",
	}
	if m.Place.Apart {
		// A child's row has a thread of its own, and its message has its parent's.
		p.Thread = m.Thread.ID
	}
	return p
}

// describeRoom gives a fork or a huddle the notes of the room that it came from, whose readers it has.
func (t *Thread) describeRoom(ctx context.Context) error {
	room, err := t.q.GetRoom(ctx, t.Channel)
	if err != nil {
		return err
	}
	root, err := t.q.GetRoom(ctx, room.Root)
	t.Channel, t.Name, t.Private = root.ID, "#"+root.Name, root.Private
	return err
}

func (t Thread) speaker() chat.Identity { return t.message.Sender.ID.On(t.conversation.Surface) }

// IsInsider reports whether the surface or an account vouches for someone as one of the team.
func IsInsider(memberOnSurface bool, role account.Role) bool {
	return memberOnSurface || role.AtLeast(account.Member)
}

// needsInsider refuses a guest or an outsider, except in their own DM, where only their own notes count.
func (t Thread) needsInsider(ctx context.Context, why string) error {
	if t.Direct {
		return nil
	}
	speaker, err := t.accounts.Of(ctx, t.q, t.speaker())
	if err == nil && !IsInsider(t.message.Sender.Member, speaker.Role) {
		return note.Refusal(why)
	}
	return err
}

// MayBrowse says whether the sender may list the notes of a repository that the thread does not have.
func (t Thread) MayBrowse(ctx context.Context) error {
	return t.needsInsider(ctx, "only the team's own members look up another repository's notes")
}

// Notes lists what the thread may read of its person's notes, its channel's, and those of some repositories, in that
// order.
func (t Thread) Notes(ctx context.Context, repos []git.Repo) ([]note.Note, error) {
	found, err := t.candidates(ctx, repos)
	if err != nil {
		return nil, err
	}
	var all []note.Note
	for _, kind := range []note.Kind{note.Personal, note.Channel, note.Repository} {
		for _, n := range found {
			listed := slices.ContainsFunc(all, func(other note.Note) bool { return other.ID == n.ID })
			if n.Kind == kind && !listed && t.has(n, repos) && n.Reaches(t.Reader) {
				all = append(all, n)
			}
		}
	}
	return all, nil
}

func (t Thread) candidates(ctx context.Context, repos []git.Repo) ([]note.Note, error) {
	found, err := t.q.NotesFrom(ctx, t.Place)
	if err != nil {
		return nil, err
	}
	for _, identity := range t.Identities {
		own, err := t.q.NotesBy(ctx, identity)
		if err != nil {
			return nil, err
		}
		found = append(found, own...)
	}
	for _, repo := range repos {
		its, err := t.q.NotesOf(ctx, repolist.Name(repo.URL))
		if err != nil {
			return nil, err
		}
		found = append(found, its...)
	}
	return found, nil
}

// has reports whether the thread has what a note belongs to. On its forge a repository is known by its channel, which
// outlasts a change of its name.
func (t Thread) has(n note.Note, repos []git.Repo) bool {
	isIts := func(r git.Repo) bool { return r.URL == n.URL || repolist.Same(r.URL, n.URL) }
	return n.Kind != note.Repository || slices.ContainsFunc(repos, isIts) || n.From.Forge && n.From.SameChannel(t.Place)
}

// Serves reports whether an agent's `allow` admits a note's author. Nobody steers through a note an agent that they
// could not talk to.
func (t Thread) Serves(ctx context.Context, allow route.Allow, n note.Note) (bool, error) {
	on, _ := n.Identity.Split()
	return t.accounts.Admits(ctx, t.q, allow, n.Author, on)
}

// Find returns a note that the thread may read. Any other is refused like one that does not exist.
func (t Thread) Find(ctx context.Context, id string) (note.Note, error) {
	n, err := t.q.GetNote(ctx, id)
	if store.NotFound(err) || err == nil && !n.Reaches(t.Reader) {
		return note.Note{}, note.Refusal("no note that can be read here has that id, and !notes lists those that can")
	}
	return n, err
}
