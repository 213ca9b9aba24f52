-- +goose Up

-- What the turns that did work have changed. A private turn has no row, and an undone turn's goes with its snapshot.
CREATE TABLE changes (
    turn_id         TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    -- The turn's first event.
    seq             BIGINT NOT NULL,
    state           TEXT NOT NULL,
    files           BIGINT NOT NULL DEFAULT 0,
    added           BIGINT NOT NULL DEFAULT 0,
    removed         BIGINT NOT NULL DEFAULT 0,
    -- The turn's own changes.
    own             TEXT NOT NULL DEFAULT '',
    -- All the changes up to the turn. Only the newest two rows keep them.
    whole           TEXT NOT NULL DEFAULT '',
    created_at      BIGINT NOT NULL
);

CREATE INDEX changes_in_order ON changes (conversation_id, seq);

-- Earlier conversations have theirs worked out from their snapshots, when someone first asks.
INSERT INTO changes (turn_id, conversation_id, seq, state, created_at)
SELECT t.id, t.conversation_id, t.first_seq, 'missed', t.started_at
FROM turns t JOIN snapshots s ON s.conversation_id = t.conversation_id AND s.seq = t.first_seq;

-- The working trees that people have taken with `parley checkout`, as the ids of git's trees.
ALTER TABLE conversations ADD COLUMN handed_out TEXT NOT NULL DEFAULT '';
