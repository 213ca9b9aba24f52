-- +goose Up

-- A base is a snapshot that never changes, on which conversations begin. Its objects are in a group of its own.
CREATE TABLE bases (
    id          TEXT PRIMARY KEY,
    -- 'draft' while its node uploads it, then 'current', 'retired', and 'swept' until its objects are erased.
    -- 'unknown' is a group that was found in the blob store without a row.
    state       TEXT NOT NULL,
    -- The node that made it.
    node        TEXT NOT NULL,
    folders     TEXT NOT NULL,
    ref         TEXT NOT NULL DEFAULT '',
    -- The bytes that its objects take.
    size        BIGINT NOT NULL DEFAULT 0,
    created_at  BIGINT NOT NULL,
    -- A base that is retired or unknown stays at least until then.
    sweep_at    BIGINT NOT NULL DEFAULT 0,
    -- When its objects are next read, what was wrong with them, and how far a check that is under way has come.
    check_at    BIGINT NOT NULL DEFAULT 0,
    damage      TEXT NOT NULL DEFAULT '',
    object      TEXT NOT NULL DEFAULT '',
    object_read BIGINT NOT NULL DEFAULT 0,
    object_crc  BIGINT NOT NULL DEFAULT 0
);

-- The bases that a conversation's working copy and snapshots need.
CREATE TABLE base_references (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    base_id         TEXT NOT NULL REFERENCES bases (id),
    PRIMARY KEY (conversation_id, base_id)
);
CREATE INDEX base_references_by_base ON base_references (base_id);
