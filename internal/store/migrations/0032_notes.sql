-- +goose Up

-- What people have asked agents to keep between threads. A note outlasts the conversation in which it was written.
CREATE TABLE notes (
    id              TEXT PRIMARY KEY,
    -- Its repository's name in lower case, or empty.
    repository      TEXT NOT NULL,
    -- Where its text was written, and by whom. These change without the note, and count over what body has.
    surface         TEXT NOT NULL,
    channel         TEXT NOT NULL,
    identity        TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    body            TEXT NOT NULL,
    created_at      BIGINT NOT NULL
);
CREATE INDEX notes_by_repository ON notes (repository);
CREATE INDEX notes_by_channel ON notes (surface, channel);
CREATE INDEX notes_by_author ON notes (identity);

-- A note that an agent has proposed, until its speaker decides.
CREATE TABLE note_offers (
    id   TEXT PRIMARY KEY REFERENCES asks (id) ON DELETE CASCADE,
    body TEXT NOT NULL
);

-- One row, which each writer of a note locks, so that two nodes cannot pass a limit together.
CREATE TABLE note_lock (
    id TEXT PRIMARY KEY
);

-- A digest of the notes in the turn's prompt, or empty if that did not speak of notes.
ALTER TABLE turns ADD COLUMN notes TEXT NOT NULL DEFAULT '';
-- Set if outsiders may not read one of them.
ALTER TABLE turns ADD COLUMN inside_notes BOOLEAN NOT NULL DEFAULT FALSE;
