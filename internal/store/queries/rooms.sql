-- name: AddRoom :exec
INSERT INTO rooms (id, surface, channel, kind, parent, root, private, creator, name, icon, description, project,
    roster, reply_mode, intent, created_at)
VALUES (@id, @surface, @channel, @kind, @parent, @root, COALESCE((SELECT g.private FROM rooms g WHERE g.id = @root),
    CAST(@private AS BOOLEAN)),
        @creator, @name, @icon, @description, @project, @roster, @reply_mode, @intent, @created_at);

-- name: GetRoom :one
SELECT * FROM rooms WHERE id = $1;

-- name: RoomAt :one
SELECT * FROM rooms WHERE surface = $1 AND channel = $2;

-- name: ListRooms :many
SELECT * FROM rooms WHERE kind <> 'huddle' ORDER BY name, id;

-- name: ReadableRooms :many
SELECT r.id, r.kind, r.name, r.icon, r.project, r.private, r.archived, r.creator, r.roster,
       CAST(COALESCE(m.favourite, FALSE) AS BOOLEAN) AS favourite,
       CAST(r.posted - COALESCE(m.seen, 0) + COALESCE((
           SELECT SUM(p.posted - COALESCE(t.seen, 0))
           FROM room_posts p LEFT JOIN thread_marks t ON t.post = p.id AND t.account = $1
           WHERE p.room_id = r.id AND p.posted > 0 AND p.replies > 0), 0) AS BIGINT) AS unread
FROM rooms r LEFT JOIN marks m ON m.room_id = r.id AND m.account = $1
WHERE r.surface = 'room' AND NOT (r.kind = 'huddle' AND r.archived)
  AND (NOT r.private OR EXISTS (SELECT 1 FROM readers a WHERE a.place = r.root AND a.account = $1))
ORDER BY r.name, r.id;

-- name: SetRoom :exec
UPDATE rooms SET name = $2, icon = $3, description = $4, project = $5, roster = $6, reply_mode = $7, intent = $8
WHERE id = $1;

-- name: SetArchived :execrows
UPDATE rooms SET archived = $2, archived_at = $3 WHERE id = $1 AND archived <> $2;

-- name: LockRoom :exec
UPDATE rooms SET revision = revision WHERE id = $1;

-- name: LockRoomAt :exec
UPDATE rooms SET revision = revision WHERE surface = $1 AND channel = $2;

-- name: Family :many
-- A room that is its own root, with all the forks and huddles that have come from it, oldest first.
SELECT * FROM rooms WHERE root = $1 ORDER BY created_at, id;

-- name: HuddlesSince :many
-- A room's newest huddles that are open, or have ended after a time.
SELECT * FROM rooms WHERE root = $1 AND parent = $2 AND kind = 'huddle' AND (NOT archived OR archived_at > $3)
ORDER BY created_at DESC LIMIT 3;

-- name: DeleteRoom :exec
DELETE FROM rooms WHERE id = $1;

-- name: setRoomsPrivate :exec
UPDATE rooms SET private = $2 WHERE root = $1;

-- name: setConversationsPrivate :exec
UPDATE conversations SET private = $2
WHERE conversations.surface = 'room' AND workspace = ''
    AND conversations.channel IN (SELECT r.id FROM rooms r WHERE r.root = $1);

-- name: Posters :many
SELECT DISTINCT person FROM room_posts WHERE room_id IN (SELECT r.id FROM rooms r WHERE r.root = $1);

-- name: AddReader :execrows
INSERT INTO readers (place, account) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: DeleteReader :execrows
DELETE FROM readers WHERE place = $1 AND account = $2;

-- name: ClearReaders :exec
DELETE FROM readers WHERE place = $1;

-- name: ListReaders :many
SELECT account FROM readers WHERE place = $1 ORDER BY account;

-- name: AllReaders :many
SELECT * FROM readers ORDER BY place, account;

-- name: dropReader :exec
DELETE FROM readers WHERE account = $1;

-- name: dropCreator :exec
UPDATE rooms SET creator = '', channel = id WHERE creator = $1 AND surface = 'room';

-- name: dropPrivateNotices :exec
DELETE FROM room_posts WHERE audience = $1;

-- name: SetFavourite :exec
INSERT INTO marks (room_id, account, favourite) VALUES ($1, $2, $3)
ON CONFLICT (account, room_id) DO UPDATE SET favourite = excluded.favourite;

-- name: ReviseRoom :one
-- It also locks the room, so that revisions commit in order.
UPDATE rooms SET revision = revision + 1, posted = posted + $2 WHERE id = $1 RETURNING revision;

-- name: AddRoomPost :exec
INSERT INTO room_posts (id, room_id, thread, once_key, person, content, audience, revision, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: CountReply :exec
UPDATE room_posts SET replies = replies + 1, posted = posted + 1, revision = $2 WHERE id = $1;

-- name: SetRoomPost :exec
UPDATE room_posts SET content = $2, revision = $3 WHERE id = $1;

-- name: GetRoomPost :one
SELECT * FROM room_posts WHERE room_id = $1 AND id = $2;

-- name: FindRoomPost :one
SELECT * FROM room_posts WHERE room_id = $1 AND once_key = $2;

-- name: RoomPosts :many
-- The newest come first.
SELECT * FROM room_posts
WHERE room_id = @room_id AND thread = @thread AND created_at > @after AND created_at < @before
    AND audience IN ('', @account)
ORDER BY created_at DESC LIMIT @page_size;

-- name: RevisedPosts :many
-- The limit is ops.MaxRevised.
SELECT * FROM room_posts WHERE room_id = $1 AND revision > $2 AND audience IN ('', $3) ORDER BY created_at LIMIT 50;

-- name: AgentsIn :many
SELECT agent FROM conversations WHERE surface = 'room' AND workspace = '' AND channel = $1 AND thread = $2;

-- name: ConversationsIn :many
SELECT * FROM conversations WHERE surface = 'room' AND workspace = '' AND channel = $1 AND thread = $2 ORDER BY agent;

-- name: KnownChannels :many
SELECT DISTINCT channel, place FROM conversations WHERE app = $1 AND NOT private LIMIT 200;

-- name: SetHealth :exec
INSERT INTO health (app, problem, changed_at) VALUES ($1, $2, $3)
ON CONFLICT (app) DO UPDATE SET problem = excluded.problem, changed_at = excluded.changed_at
WHERE health.problem <> excluded.problem;

-- name: ListHealth :many
SELECT * FROM health;

-- name: LaterPost :one
SELECT id, created_at FROM room_posts
WHERE room_id = @room_id AND thread = @thread AND created_at > @after AND audience IN ('', @account)
ORDER BY created_at LIMIT 1 OFFSET @skip;

-- name: UncountReply :exec
UPDATE room_posts SET replies = replies - 1, revision = $2 WHERE id = $1;

-- name: disownPosts :exec
UPDATE room_posts SET disowned = TRUE WHERE person = 'user:' || CAST(@account AS TEXT);

-- name: UnindexedPosts :many
SELECT id FROM room_posts WHERE unindexed ORDER BY created_at LIMIT 100;

-- name: SetPostIndexed :one
UPDATE room_posts SET unindexed = FALSE WHERE id = $1 RETURNING *;
