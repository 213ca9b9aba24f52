-- A thread counts its posts, and a mark says how many of those an account has seen.

-- name: SetSeen :exec
INSERT INTO marks (room_id, account, seen) VALUES ($1, $2, $3)
ON CONFLICT (account, room_id) DO UPDATE SET seen = excluded.seen WHERE marks.seen < excluded.seen;

-- name: SetThreadSeen :exec
INSERT INTO thread_marks (post, account, seen) VALUES ($1, $2, $3)
ON CONFLICT (account, post) DO UPDATE SET seen = excluded.seen WHERE thread_marks.seen < excluded.seen;

-- name: CountOwnPost :exec
INSERT INTO marks (room_id, account, seen) VALUES ($1, $2, 1)
ON CONFLICT (account, room_id) DO UPDATE SET seen = marks.seen + 1;

-- name: CountOwnReply :exec
INSERT INTO thread_marks (post, account, seen) VALUES ($1, $2, 1)
ON CONFLICT (account, post) DO UPDATE SET seen = thread_marks.seen + 1;

-- name: SetAllThreadsSeen :exec
INSERT INTO thread_marks (post, account, seen)
SELECT p.id, $2, p.posted FROM room_posts p WHERE p.room_id = $1 AND p.posted > 0
ON CONFLICT (account, post) DO UPDATE SET seen = excluded.seen;

-- name: SeenInRoom :one
SELECT CAST(COALESCE(MAX(seen), 0) AS BIGINT) FROM marks WHERE room_id = $1 AND account = $2;

-- name: SeenInThread :one
SELECT CAST(COALESCE(MAX(seen), 0) AS BIGINT) FROM thread_marks WHERE post = $1 AND account = $2;

-- name: UnreadThreads :many
SELECT sqlc.embed(p), CAST(p.posted - COALESCE(t.seen, 0) AS BIGINT) AS unread
FROM room_posts p LEFT JOIN thread_marks t ON t.post = p.id AND t.account = $2
WHERE p.room_id = $1 AND p.posted > 0 AND p.replies > 0 AND p.posted > COALESCE(t.seen, 0)
ORDER BY p.revision DESC LIMIT 20;

-- name: PostFromEnd :one
SELECT id FROM room_posts WHERE room_id = @room_id AND thread = @thread AND audience = ''
ORDER BY created_at DESC LIMIT 1 OFFSET @skip;
