package store

import (
	"context"
	"strings"

	"parley/internal/domain/chat"
	"parley/internal/domain/note"
)

// NoteBody is a note in a column.
type NoteBody = JSON[note.Note]

func (row NoteRow) note() note.Note {
	n := row.Body.V
	n.From.Channel = row.Channel
	n.Identity = row.Identity
	return n
}

func asNotes(rows []NoteRow, err error) ([]note.Note, error) {
	all := make([]note.Note, len(rows))
	for i, row := range rows {
		all[i] = row.note()
	}
	return all, err
}

// PutNote adds a note, or replaces the one with its id.
func (tx *Tx) PutNote(ctx context.Context, n note.Note) error {
	return tx.putNote(ctx, putNoteParams{
		ID: n.ID, Repository: repositoryKey(n.Name), Surface: n.From.Surface, Channel: n.From.Channel,
		Identity: n.Identity, ConversationID: n.Conversation, Body: AsJSON(n), CreatedAt: Now(),
	})
}

func repositoryKey(name string) string { return Text(strings.ToLower(name)) }

// GetNote finds a note by its id.
func (q *Queries) GetNote(ctx context.Context, id string) (note.Note, error) {
	row, err := q.getNote(ctx, Text(id))
	return row.note(), err
}

// AllNotes lists every note. Like the lists below, it has the oldest first.
func (q *Queries) AllNotes(ctx context.Context) ([]note.Note, error) { return asNotes(q.allNotes(ctx)) }

// NotesFrom lists the notes that were written in a place's channel.
func (q *Queries) NotesFrom(ctx context.Context, p note.Place) ([]note.Note, error) {
	if p.Channel == "" {
		return nil, nil
	}
	return asNotes(q.notesFromChannel(ctx, p.Surface, p.Channel))
}

// NotesOf lists the notes of the repositories that have a name, on any host.
func (q *Queries) NotesOf(ctx context.Context, name string) ([]note.Note, error) {
	return asNotes(q.notesOfRepository(ctx, repositoryKey(name)))
}

// NotesBy lists the notes that someone last wrote.
func (q *Queries) NotesBy(ctx context.Context, author chat.Identity) ([]note.Note, error) {
	return asNotes(q.notesByAuthor(ctx, author))
}

// RetireNotes erases the notes of an identity's DMs. Its other notes stay, and are no longer that identity's.
func (tx *Tx) RetireNotes(ctx context.Context, author chat.Identity) error {
	all, err := tx.NotesBy(ctx, author)
	if err != nil {
		return err
	}
	for _, n := range all {
		if !n.From.Direct {
			continue
		}
		if err := tx.DeleteNote(ctx, n.ID); err != nil {
			return err
		}
	}
	return tx.disownNotes(ctx, author)
}
