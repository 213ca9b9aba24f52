-- +goose Up
-- Set on a child, which works for that conversation and shares its thread, its readers and its budget.
ALTER TABLE conversations ADD COLUMN parent TEXT NOT NULL DEFAULT '';
CREATE INDEX conversations_by_parent ON conversations (parent);

-- The children that one turn has asked for.
CREATE TABLE rounds (
    turn_id         TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    -- That turn's first event, and its message without the text.
    seq             BIGINT NOT NULL,
    message         TEXT NOT NULL,
    -- The newest message that Parley had not sent by itself, by which rounds in a row are counted.
    heard           TEXT NOT NULL,
    state           TEXT NOT NULL DEFAULT 'asked',
    -- Set once the thread has been shown the children.
    shown           BOOLEAN NOT NULL DEFAULT FALSE,
    -- The conversation's last event when the round ended. A turn that begins after it is told the results.
    ended_seq       BIGINT NOT NULL DEFAULT 0,
    created_at      BIGINT NOT NULL
);
CREATE INDEX rounds_in_order ON rounds (conversation_id, seq);
CREATE UNIQUE INDEX rounds_one_open ON rounds (conversation_id) WHERE state IN ('asked', 'running');

CREATE TABLE children (
    turn_id         TEXT NOT NULL REFERENCES rounds (turn_id) ON DELETE CASCADE,
    position        BIGINT NOT NULL,
    -- Empty until the child has begun, and again once it is erased.
    conversation_id TEXT NOT NULL DEFAULT '',
    name            TEXT NOT NULL,
    task            TEXT NOT NULL,
    state           TEXT NOT NULL DEFAULT 'waiting',
    -- How often it was told to go on after the server had cut its turn short.
    resumes         BIGINT NOT NULL DEFAULT 0,
    result          TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (turn_id, position)
);
CREATE INDEX children_by_conversation ON children (conversation_id);
CREATE INDEX children_at_work ON children (conversation_id) WHERE state IN ('waiting', 'working');
