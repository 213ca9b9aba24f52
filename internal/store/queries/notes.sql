-- name: LockNotes :exec
INSERT INTO note_lock (id) VALUES ('notes') ON CONFLICT (id) DO UPDATE SET id = excluded.id;

-- name: putNote :exec
INSERT INTO notes (id, repository, surface, channel, identity, conversation_id, body, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (id) DO UPDATE SET surface = excluded.surface, channel = excluded.channel, identity = excluded.identity,
    conversation_id = excluded.conversation_id, body = excluded.body;

-- name: DeleteNote :exec
DELETE FROM notes WHERE id = $1;

-- name: CountNotes :one
SELECT COUNT(*) FROM notes;

-- name: getNote :one
SELECT * FROM notes WHERE id = $1;

-- name: allNotes :many
SELECT * FROM notes ORDER BY created_at, id;

-- name: notesFromChannel :many
SELECT * FROM notes WHERE surface = $1 AND channel = $2 ORDER BY created_at, id;

-- name: notesOfRepository :many
SELECT * FROM notes WHERE repository = $1 ORDER BY created_at, id;

-- name: notesByAuthor :many
SELECT * FROM notes WHERE identity = $1 ORDER BY created_at, id;

-- name: NotesWrittenIn :many
SELECT id FROM notes WHERE conversation_id = $1 ORDER BY created_at, id;

-- name: disownNotes :exec
UPDATE notes SET identity = '' WHERE identity = $1;

-- name: moveNotes :exec
UPDATE notes SET channel = @new_id WHERE surface = @surface AND channel = @old_id;

-- name: AddNoteOffer :exec
INSERT INTO note_offers (id, body) VALUES ($1, $2);

-- name: GetNoteOffer :one
SELECT body FROM note_offers WHERE id = $1;

-- name: DeleteNoteOffer :exec
DELETE FROM note_offers WHERE id = $1;

-- name: SetNotesTold :exec
UPDATE turns SET notes = $2, inside_notes = $3 WHERE id = $1;

-- name: LastNotesTold :one
-- The newest turn after an event that told the agent of notes, and that the agent's memory still has.
SELECT notes, ending FROM turns
WHERE conversation_id = $1 AND first_seq > $2 AND notes <> '' AND NOT undone AND NOT private
ORDER BY first_seq DESC LIMIT 1;

-- name: HadInsideNotes :one
-- It counts a conversation's children, whose results it gets.
SELECT EXISTS (
    SELECT 1 FROM conversations c JOIN turns t ON t.conversation_id = c.id
    WHERE (c.id = $1 OR c.parent = $1) AND t.inside_notes
);
