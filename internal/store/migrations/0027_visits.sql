-- +goose Up

-- The host and port at which the other nodes reach this one, to pass on a visit to a sandbox.
ALTER TABLE nodes ADD COLUMN address TEXT NOT NULL DEFAULT '';

-- Who has had a terminal in a conversation's sandbox, so that the agent is told.
CREATE TABLE terminal_users (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    person          TEXT NOT NULL,
    name            TEXT NOT NULL,
    -- When a terminal of theirs last opened or closed.
    updated_at      BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, person)
);
