-- +goose Up

-- What a turn has put to people. An empty outcome is still open.
CREATE TABLE asks (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    turn_id         TEXT NOT NULL,
    asked           TEXT NOT NULL,
    -- The JSON Schema of its form, and a call's arguments with secrets masked.
    form            TEXT NOT NULL,
    arguments       TEXT NOT NULL,
    speaker         TEXT NOT NULL,
    -- Who began the thread, and so may answer a question.
    starter         TEXT NOT NULL,
    -- Set when it is for the speaker's eyes alone.
    private         BOOLEAN NOT NULL,
    outcome         TEXT NOT NULL DEFAULT '',
    -- Set once the outcome is in the conversation's log.
    logged          BOOLEAN NOT NULL DEFAULT FALSE,
    created_at      BIGINT NOT NULL,
    deadline_at     BIGINT NOT NULL
);
CREATE INDEX asks_by_conversation ON asks (conversation_id, created_at);
CREATE INDEX asks_open ON asks (deadline_at) WHERE outcome = '';

-- Raised when a delivery has to be drawn again.
ALTER TABLE deliveries ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;

-- While a turn is held, and for good once it is sealed, only its reader can read what it adds.
ALTER TABLE turns ADD COLUMN reader TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN sealed BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE events ADD COLUMN reader TEXT NOT NULL DEFAULT '';
ALTER TABLE files ADD COLUMN reader TEXT NOT NULL DEFAULT '';

CREATE TABLE audit (
    id         TEXT PRIMARY KEY,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    subject    TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX audit_by_subject ON audit (action, subject, id);
