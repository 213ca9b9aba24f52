-- +goose Up

-- The pull requests that conversations have opened, each tied to its conversation.
CREATE TABLE pulls (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    agent           TEXT NOT NULL,
    -- The turn that opened it, and that turn's message without its text.
    turn_id         TEXT NOT NULL,
    message         TEXT NOT NULL,
    -- The repository's address as the conversation has it, and as the forge has it since any rename.
    repository      TEXT NOT NULL,
    url             TEXT NOT NULL,
    title           TEXT NOT NULL,
    head            TEXT NOT NULL,
    -- The row is stored before the forge is asked, so these are empty until the forge has answered.
    number          BIGINT NOT NULL DEFAULT 0,
    base            TEXT NOT NULL DEFAULT '',
    tip             TEXT NOT NULL DEFAULT '',
    state           TEXT NOT NULL DEFAULT '',
    -- The pull request's own thread on the forge.
    lane            TEXT NOT NULL DEFAULT '',
    -- The JSON of a pulls.Progress. Each change to it, or to the comments below, raises the revision.
    progress        TEXT NOT NULL DEFAULT '{}',
    revision        BIGINT NOT NULL DEFAULT 1,
    -- When a look was asked for that has not begun yet.
    poked_at        BIGINT NOT NULL DEFAULT 0,
    -- When the sweep is to look, or 0 for never.
    due_at          BIGINT NOT NULL,
    changed_at      BIGINT NOT NULL,
    -- What happened before a backup was restored starts nothing.
    restored_at     BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX pulls_by_conversation ON pulls (conversation_id);
CREATE UNIQUE INDEX pulls_once ON pulls (lane, conversation_id) WHERE lane <> '';
CREATE INDEX pulls_by_number ON pulls (agent, number);
CREATE INDEX pulls_open ON pulls (agent, changed_at) WHERE state = 'open';
CREATE INDEX pulls_due ON pulls (due_at) WHERE due_at > 0;

-- What has become of people's comments on those pull requests.
CREATE TABLE pull_comments (
    pull_id    TEXT NOT NULL REFERENCES pulls (id) ON DELETE CASCADE,
    message_id TEXT NOT NULL,
    state      TEXT NOT NULL,
    PRIMARY KEY (pull_id, message_id)
);

-- What !pulls has set. Empty for the agent's.
ALTER TABLE conversations ADD COLUMN follow_pulls TEXT NOT NULL DEFAULT '';
