-- +goose Up

-- A tree from before snapshots is unsaved until it has had its first.
ALTER TABLE conversations ADD COLUMN state TEXT NOT NULL DEFAULT 'asleep';
UPDATE conversations SET state = 'unsaved';
CREATE INDEX conversations_awake ON conversations (state) WHERE state <> 'asleep';
-- Names the one copy of the working tree that is current, wherever that is.
ALTER TABLE conversations ADD COLUMN working_copy TEXT NOT NULL DEFAULT '';
-- Unless it is 0, the agent is still to hear that its files and memory lack the turns from this event on.
ALTER TABLE conversations ADD COLUMN lost_seq BIGINT NOT NULL DEFAULT 0;
-- Unless it is 0, this takes the place of the agent's budget.session.
ALTER TABLE conversations ADD COLUMN budget BIGINT NOT NULL DEFAULT 0;
-- Set on a trigger's conversation, which takes no follow-up.
ALTER TABLE conversations ADD COLUMN once BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE turns ADD COLUMN undone BOOLEAN NOT NULL DEFAULT FALSE;

-- A conversation's files and memory as they were after the turn that began at seq, or before any for 0.
CREATE TABLE snapshots (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    seq             BIGINT NOT NULL,
    ref             TEXT NOT NULL,
    runtime         TEXT NOT NULL,
    memory          TEXT NOT NULL,
    read_at         BIGINT NOT NULL,
    -- Set while it cannot be restored.
    damaged         BOOLEAN NOT NULL DEFAULT FALSE,
    PRIMARY KEY (conversation_id, seq)
);

-- Damaged snapshots that a conversation has gone on without. Their objects stay, since most may be sound.
CREATE TABLE spared (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    ref             TEXT NOT NULL,
    PRIMARY KEY (conversation_id, ref)
);

-- What a thread has been told, and is not to be told again.
CREATE TABLE told (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    topic           TEXT NOT NULL,
    PRIMARY KEY (conversation_id, topic)
);
INSERT INTO told (conversation_id, topic) SELECT conversation_id, 'host ' || host FROM refused_hosts;
DROP TABLE refused_hosts;

-- API tokens. Only the hash of each is kept.
CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    account    TEXT NOT NULL,
    scopes     TEXT NOT NULL,
    agents     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- How far each schedule has been followed.
CREATE TABLE schedules (
    id       TEXT PRIMARY KEY,
    fired_at BIGINT NOT NULL
);

-- Triggers that have fired, until their conversations have begun.
CREATE TABLE firings (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    run        TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE INDEX calls_by_age ON calls (created_at);
