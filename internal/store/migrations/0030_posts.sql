-- +goose Up

-- From here on rooms.posted counts the main line alone, and a post counts the new replies in its own sub-thread.
ALTER TABLE room_posts ADD COLUMN posted BIGINT NOT NULL DEFAULT 0;
CREATE INDEX room_posts_with_replies ON room_posts (room_id) WHERE posted > 0;

CREATE TABLE thread_marks (
    account TEXT NOT NULL,
    post    TEXT NOT NULL REFERENCES room_posts (id) ON DELETE CASCADE,
    seen    BIGINT NOT NULL,
    PRIMARY KEY (account, post)
);

-- The author's account has been removed, so the post is not the work of whoever has that name now.
ALTER TABLE room_posts ADD COLUMN disowned BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE room_posts SET disowned = TRUE WHERE EXISTS (
    SELECT 1 FROM audit a
    WHERE a.action = 'revocation' AND a.detail = 'account' AND 'user:' || a.subject = room_posts.person
        AND a.created_at > room_posts.created_at);

ALTER TABLE rooms ADD COLUMN archived_at BIGINT NOT NULL DEFAULT 0;

-- What has files is indexed again, with their names. A fork's copy, whose id has a dot, is found by its original.
ALTER TABLE room_posts ADD COLUMN unindexed BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE room_posts SET unindexed = TRUE WHERE content LIKE '%"files":%' AND id NOT LIKE '%.%';
CREATE INDEX room_posts_unindexed ON room_posts (created_at) WHERE unindexed;
UPDATE turns SET searchable = FALSE
WHERE id IN (SELECT e.turn_id FROM events e WHERE e.kind = 'attached')
    OR id IN (SELECT i.turn_id FROM inputs i WHERE i.message LIKE '%"files":%' OR i.edited OR i.deleted_at <> 0);
