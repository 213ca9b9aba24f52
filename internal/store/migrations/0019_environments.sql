-- +goose Up

-- Something that is built ahead for an agent: a root, or a tree of some repositories.
CREATE TABLE environments (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    -- JSON that says what is to be built.
    subject    TEXT NOT NULL,
    used_at    BIGINT NOT NULL,

    -- The last good base, or nothing, and JSON that says what it holds.
    base       TEXT NOT NULL DEFAULT '',
    content    TEXT NOT NULL DEFAULT '',
    built_at   BIGINT NOT NULL DEFAULT 0,

    -- The build that is queued or running, or nothing. It counts for as long as its node's term lasts.
    build      TEXT NOT NULL DEFAULT '',
    stage      TEXT NOT NULL DEFAULT '',
    term       TEXT NOT NULL DEFAULT '',
    claimed_at BIGINT NOT NULL DEFAULT 0,

    -- The last build that has ended. tried is the digest of the settings that it had.
    tried      TEXT NOT NULL DEFAULT '',
    began_at   BIGINT NOT NULL DEFAULT 0,
    ended_at   BIGINT NOT NULL DEFAULT 0,
    failure    TEXT NOT NULL DEFAULT '',
    log        TEXT NOT NULL DEFAULT ''
);
