package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/note"
	"parley/internal/gateway/git"
	"parley/internal/lib/live"
	"parley/internal/lib/secret"
	"parley/internal/pipeline/notes"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// Notes holds the operations on notes.
type Notes struct {
	Store  *store.Store
	Agents *live.Value[agent.Set]
	Masker *secret.Masker
	Access *Access
}

// notesInPage is how many notes one answer lists.
const notesInPage = 200

// mayUseNotes keeps out a token for some agents, since a note is for every agent.
func (c Caller) mayUseNotes(scope resource.Scope) error {
	if err := c.may(scope); err != nil {
		return err
	}
	if len(c.agents) > 0 {
		return refuse(Forbidden, "%s", note.ErrSomeAgents)
	}
	if scope == resource.Write && !c.Person.Member {
		// The token stands for no person, so it may be one that an outside system holds.
		return c.may(resource.Operate)
	}
	return nil
}

// List lists a page of those that the caller can read, by what they belong to. With words, only those that have them.
func (s *Notes) List(ctx context.Context, by Caller, words, after string) (resource.Notes, error) {
	if err := by.mayUseNotes(resource.Read); err != nil {
		return resource.Notes{}, err
	}
	all, err := s.Store.AllNotes(ctx)
	if err != nil {
		return resource.Notes{}, err
	}
	slices.SortStableFunc(all, func(a, b note.Note) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.About(), b.About()))
	})
	// After a note that has been removed, the list begins again.
	all = all[slices.IndexFunc(all, func(n note.Note) bool { return n.ID == after })+1:]
	own, err := s.Access.identities(ctx, by)
	if err != nil {
		return resource.Notes{}, err
	}
	page := resource.Notes{Notes: []resource.Note{}}
	words = strings.ToLower(strings.TrimSpace(words))
	for _, n := range all {
		if !strings.Contains(strings.ToLower(n.ID+" "+n.About()+" "+n.Text), words) {
			continue
		}
		reads, err := s.mayReadNote(ctx, by, own, n)
		switch {
		case err != nil:
			return resource.Notes{}, err
		case reads && len(page.Notes) == notesInPage:
			page.Next = page.Notes[notesInPage-1].ID
			return page, nil
		case reads:
			page.Notes = append(page.Notes, describeNote(n))
		}
	}
	return page, nil
}

// mayReadNote says whether the caller, whose identities are own, could read the place that a note came from.
func (s *Notes) mayReadNote(ctx context.Context, by Caller, own []chat.Identity, n note.Note) (bool, error) {
	from := n.From
	isAuthor := slices.Contains(own, n.Identity)
	switch {
	case from.Direct:
		return isAuthor, nil
	case from.Surface == chat.Rooms && (from.Private || n.Kind == note.Channel):
		return s.mayReadRoomsNote(ctx, by, n, isAuthor)
	case !from.Private, isAuthor:
		return true, nil
	}
	c, err := s.Store.GetConversation(ctx, n.Conversation)
	if store.NotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return s.Access.mayReadElsewhere(ctx, by, c)
}

// mayReadRoomsNote goes by the room's readers. Opening a room does not open the notes of its private time.
func (s *Notes) mayReadRoomsNote(ctx context.Context, by Caller, n note.Note, isAuthor bool) (bool, error) {
	room, err := s.Store.GetRoom(ctx, n.From.Channel)
	if err != nil || n.From.Private && !room.Private {
		return isAuthor, err
	}
	return s.Access.mayReadRoom(ctx, by, room.ID)
}

func describeNote(n note.Note) resource.Note {
	if n.From.Name == "" {
		n.From.Name = "a channel on " + string(n.From.Surface)
	}
	return resource.Note{
		ID: n.ID, Text: n.Text, Kind: n.Kind, About: n.About(), Repository: n.URL,
		Audience: n.Audience(), SeenBy: n.SeenBy(),
		Author: n.Author.Shown(), Source: n.Source, Surface: n.From.Surface, Conversation: n.Conversation,
		Written: n.WrittenAt.UTC(),
	}
}

// Add saves a note for the caller's own DMs, or the team's note for a repository.
func (s *Notes) Add(ctx context.Context, by Caller, wanted resource.NewNote) (resource.Note, error) {
	if err := by.mayUseNotes(resource.Write); err != nil {
		return resource.Note{}, err
	}
	n := note.Note{ID: notes.NewID(), Kind: note.Personal, From: note.Place{Surface: chat.API}}
	if name := strings.TrimSpace(wanted.Repository); name != "" {
		url, err := s.anyAgentsRepository(name)
		if err != nil {
			return resource.Note{}, err
		}
		return s.writeNote(ctx, by, notes.ForRepository(n, url), wanted.Text, false)
	}
	holder, err := s.Access.accountOf(ctx, by)
	if err != nil {
		return resource.Note{}, err
	}
	if holder.Name == "" {
		return resource.Note{}, refuse(Invalid, "only an account has DMs, so name a repository")
	}
	n.From.Direct, n.From.Private = true, true
	return s.writeNote(ctx, by, n, wanted.Text, false)
}

func (s *Notes) anyAgentsRepository(name string) (string, error) {
	var patterns []git.Repo
	var listed []string
	for _, a := range s.Agents.Get() {
		patterns = append(patterns, a.RepoPatterns...)
		for _, repo := range a.Repos {
			listed = append(listed, repo.URL)
		}
	}
	url, err := repolist.Find(patterns, listed, name)
	if err != nil {
		return "", refuse(Invalid, "give the OWNER/NAME or the address of one repository that an agent's `repos` has")
	}
	return url, nil
}

// Change gives a note a new text, whose author is the caller. The note keeps its audience.
func (s *Notes) Change(ctx context.Context, by Caller, id, text string) (resource.Note, error) {
	n, err := s.writableNote(ctx, by, id)
	if err != nil {
		return resource.Note{}, err
	}
	return s.writeNote(ctx, by, n, text, true)
}

// writeNote signs and saves a note. One that exists must still be as the caller was allowed to see it.
func (s *Notes) writeNote(
	ctx context.Context, by Caller, was note.Note, text string, exists bool,
) (resource.Note, error) {
	text, err := note.Clean(text, s.Masker.MaskInput)
	if err != nil {
		return resource.Note{}, refuse(Invalid, "%s", err)
	}
	n := was
	n.Text, n.Source, n.WrittenAt = text, note.API, time.Now()
	if n.Author, err = s.noteAuthor(ctx, by); err != nil {
		return resource.Note{}, err
	}
	n.Identity = n.Author.ID.On(chat.API)
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if exists {
			if err := checkUnchanged(ctx, tx, was); err != nil {
				return err
			}
		}
		return notes.Save(ctx, tx, n, by.audited())
	})
	if refusal, refused := errors.AsType[note.Refusal](err); refused {
		return resource.Note{}, refuse(Conflict, "%s", refusal)
	}
	return describeNote(n), err
}

// noteAuthor is the caller's account if they have one, as whoever uses the socket may. Its DMs then find the note.
func (s *Notes) noteAuthor(ctx context.Context, by Caller) (chat.Person, error) {
	holder, err := s.Access.accountOf(ctx, by)
	if err != nil || holder.Name == "" {
		return by.Person, err
	}
	return holder.Person(), nil
}

func checkUnchanged(ctx context.Context, tx *store.Tx, was note.Note) error {
	if err := tx.LockNotes(ctx); err != nil {
		return err
	}
	now, err := tx.GetNote(ctx, was.ID)
	if store.NotFound(err) || err == nil && !now.WrittenAt.Equal(was.WrittenAt) {
		return refuse(Conflict, "someone has just changed or removed that note")
	}
	return err
}

// Remove erases a note, and returns it as it was.
func (s *Notes) Remove(ctx context.Context, by Caller, id string) (resource.Note, error) {
	n, err := s.writableNote(ctx, by, id)
	if err != nil {
		return resource.Note{}, err
	}
	return describeNote(n), s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := checkUnchanged(ctx, tx, n); err != nil {
			return err
		}
		return notes.Remove(ctx, tx, n, by.audited())
	})
}

// writableNote refuses a note that the caller cannot read in the same words as one that does not exist.
func (s *Notes) writableNote(ctx context.Context, by Caller, id string) (note.Note, error) {
	if err := by.mayUseNotes(resource.Write); err != nil {
		return note.Note{}, err
	}
	missing := refuse(NotFound, "no note that you can read has the id %.40q", id)
	n, err := s.Store.GetNote(ctx, id)
	if store.NotFound(err) {
		return n, missing
	}
	if err != nil {
		return n, err
	}
	own, err := s.Access.identities(ctx, by)
	if err != nil {
		return n, err
	}
	reads, err := s.mayReadNote(ctx, by, own, n)
	if err == nil && !reads {
		return n, missing
	}
	return n, err
}
