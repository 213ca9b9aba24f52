-- +goose Up

-- The background check of a sleeping conversation's snapshots. One with no row is due.
CREATE TABLE snapshot_checks (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    due_at          BIGINT NOT NULL,
    -- What the last whole check found, or nothing. With undo_only, the newest snapshot is sound.
    damage          TEXT NOT NULL,
    undo_only       BOOLEAN NOT NULL,
    -- Where a check that ran out of time goes on.
    object          TEXT NOT NULL,
    object_read     BIGINT NOT NULL,
    object_crc      BIGINT NOT NULL
);

-- Groups in the snapshot store that belong to no conversation: those of a fork that is under way or was cut off, and
-- those of unknown origin, which have no original.
CREATE TABLE strays (
    conversation_id TEXT PRIMARY KEY,
    original        TEXT NOT NULL,
    erase_at        BIGINT NOT NULL
);

-- Files that hold the conversations that there were at made_at, and that an erasure does not reach.
CREATE TABLE copies (
    kind    TEXT NOT NULL,
    -- The node in whose data folder it is, unless it is a backup.
    node    TEXT NOT NULL,
    path    TEXT NOT NULL,
    made_at BIGINT NOT NULL,
    PRIMARY KEY (node, path)
);
-- The audit log does not have a backup's path.
INSERT INTO copies (kind, node, path, made_at)
SELECT 'backup', '', '', created_at FROM audit WHERE action = 'backup' ORDER BY created_at DESC LIMIT 1;
