package ops

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"parley/internal/app/resource"
	"parley/internal/domain/chat"
	"parley/internal/domain/note"
	"parley/internal/gateway/git"
	"parley/internal/pipeline/notes"
	"parley/internal/pipeline/repolist"
	"parley/internal/store"
)

// notesInPage is how many notes one answer lists.
const notesInPage = 200

// mayUseNotes keeps out a token for some agents, since a note is for every agent.
func (c Caller) mayUseNotes(scope Scope) error {
	if err := c.may(scope); err != nil {
		return err
	}
	if len(c.agents) > 0 {
		return refuse(Forbidden, "%s", note.ErrSomeAgents)
	}
	if scope == Write && !c.Person.Member {
		// The token stands for no person, so it may be one that an outside system holds.
		return c.may(Operate)
	}
	return nil
}

// Notes lists a page of those that the caller can read, by what they belong to. With words, only those that have them.
func (s *Service) Notes(ctx context.Context, by Caller, words, after string) (Notes, error) {
	if err := by.mayUseNotes(Read); err != nil {
		return Notes{}, err
	}
	all, err := s.Store.AllNotes(ctx)
	if err != nil {
		return Notes{}, err
	}
	slices.SortStableFunc(all, func(a, b note.Note) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.About(), b.About()))
	})
	// After a note that has been removed, the list begins again.
	all = all[slices.IndexFunc(all, func(n note.Note) bool { return n.ID == after })+1:]
	own, err := s.identities(ctx, by)
	if err != nil {
		return Notes{}, err
	}
	page := Notes{Notes: []Note{}}
	words = strings.ToLower(strings.TrimSpace(words))
	for _, n := range all {
		if !strings.Contains(strings.ToLower(n.ID+" "+n.About()+" "+n.Text), words) {
			continue
		}
		reads, err := s.mayReadNote(ctx, by, own, n)
		switch {
		case err != nil:
			return Notes{}, err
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
func (s *Service) mayReadNote(ctx context.Context, by Caller, own []chat.Identity, n note.Note) (bool, error) {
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
	return s.mayReadElsewhere(ctx, by, c)
}

// mayReadRoomsNote goes by the room's readers. Opening a room does not open the notes of its private time.
func (s *Service) mayReadRoomsNote(ctx context.Context, by Caller, n note.Note, isAuthor bool) (bool, error) {
	room, err := s.Store.GetRoom(ctx, n.From.Channel)
	if err != nil || n.From.Private && !room.Private {
		return isAuthor, err
	}
	return s.mayReadRoom(ctx, by, room.ID)
}

func describeNote(n note.Note) Note {
	if n.From.Name == "" {
		n.From.Name = "a channel on " + string(n.From.Surface)
	}
	return Note{
		ID: n.ID, Text: n.Text, Kind: n.Kind, About: n.About(), Repository: n.URL,
		Audience: n.Audience(), SeenBy: n.SeenBy(),
		Author: n.Author.Shown(), Source: n.Source, Surface: n.From.Surface, Conversation: n.Conversation,
		Written: n.WrittenAt.UTC(),
	}
}

// AddNote saves a note for the caller's own DMs, or the team's note for a repository.
func (s *Service) AddNote(ctx context.Context, by Caller, wanted resource.NewNote) (Note, error) {
	if err := by.mayUseNotes(Write); err != nil {
		return Note{}, err
	}
	n := note.Note{ID: notes.NewID(), Kind: note.Personal, From: note.Place{Surface: chat.API}}
	if name := strings.TrimSpace(wanted.Repository); name != "" {
		url, err := s.anyAgentsRepository(name)
		if err != nil {
			return Note{}, err
		}
		return s.writeNote(ctx, by, notes.ForRepository(n, url), wanted.Text, false)
	}
	holder, err := s.accountOf(ctx, by)
	if err != nil {
		return Note{}, err
	}
	if holder.Name == "" {
		return Note{}, refuse(Invalid, "only an account has DMs, so name a repository")
	}
	n.From.Direct, n.From.Private = true, true
	return s.writeNote(ctx, by, n, wanted.Text, false)
}

func (s *Service) anyAgentsRepository(name string) (string, error) {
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

// ChangeNote gives a note a new text, whose author is the caller. The note keeps its audience.
func (s *Service) ChangeNote(ctx context.Context, by Caller, id, text string) (Note, error) {
	n, err := s.writableNote(ctx, by, id)
	if err != nil {
		return Note{}, err
	}
	return s.writeNote(ctx, by, n, text, true)
}

// writeNote signs and saves a note. One that exists must still be as the caller was allowed to see it.
func (s *Service) writeNote(ctx context.Context, by Caller, was note.Note, text string, exists bool) (Note, error) {
	text, err := note.Clean(text, s.Inbox.Masker.MaskInput)
	if err != nil {
		return Note{}, refuse(Invalid, "%s", err)
	}
	n := was
	n.Text, n.Source, n.WrittenAt = text, note.API, time.Now()
	if n.Author, err = s.noteAuthor(ctx, by); err != nil {
		return Note{}, err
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
		return Note{}, refuse(Conflict, "%s", refusal)
	}
	return describeNote(n), err
}

// noteAuthor is the caller's account if they have one, as whoever uses the socket may. Its DMs then find the note.
func (s *Service) noteAuthor(ctx context.Context, by Caller) (chat.Person, error) {
	holder, err := s.accountOf(ctx, by)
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

// RemoveNote erases a note, and returns it as it was.
func (s *Service) RemoveNote(ctx context.Context, by Caller, id string) (Note, error) {
	n, err := s.writableNote(ctx, by, id)
	if err != nil {
		return Note{}, err
	}
	return describeNote(n), s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := checkUnchanged(ctx, tx, n); err != nil {
			return err
		}
		return notes.Remove(ctx, tx, n, by.audited())
	})
}

// writableNote refuses a note that the caller cannot read in the same words as one that does not exist.
func (s *Service) writableNote(ctx context.Context, by Caller, id string) (note.Note, error) {
	if err := by.mayUseNotes(Write); err != nil {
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
	own, err := s.identities(ctx, by)
	if err != nil {
		return n, err
	}
	reads, err := s.mayReadNote(ctx, by, own, n)
	if err == nil && !reads {
		return n, missing
	}
	return n, err
}
