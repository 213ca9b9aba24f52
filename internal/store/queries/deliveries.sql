-- name: AddDelivery :exec
INSERT INTO deliveries (id, lane, app, kind, message, turn_id, remark, created_at, buttons, term, position)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, COALESCE((SELECT h.term FROM holds h WHERE h.name = 'app ' || $3), ''),
    (SELECT COALESCE(MAX(d.position), 0) + 1 FROM deliveries d WHERE d.lane = $2 AND NOT d.done));

-- name: OwedLanes :many
SELECT DISTINCT lane FROM deliveries WHERE NOT done;

-- name: NextDelivery :one
SELECT * FROM deliveries WHERE lane = $1 AND NOT done ORDER BY position, created_at, id LIMIT 1;

-- name: OwedFile :one
SELECT * FROM deliveries WHERE lane = $1 AND NOT done AND kind = 'file' AND remark = $2;

-- name: TurnDelivery :one
SELECT * FROM deliveries WHERE turn_id = $1 AND kind = 'answer';

-- name: FinishDelivery :exec
-- A private notice may hold a one-time link, which is not kept once it is sent.
UPDATE deliveries SET done = TRUE, failure = $2, buttons = '', remark = '' WHERE id = $1 AND revision = $3;

-- name: ReopenDelivery :one
UPDATE deliveries SET done = FALSE, revision = revision + 1 WHERE id = $1 RETURNING lane;

-- name: ReviseLine :execrows
-- While a line is still owed, it stays a milestone if it was one, and keeps the address and the time by which a post
-- that may have landed is looked for.
UPDATE deliveries SET remark = $2, revision = revision + 1, done = FALSE,
    kind = CASE WHEN NOT done AND kind = 'milestone' THEN kind ELSE $3 END,
    message = CASE WHEN done THEN $4 ELSE message END,
    created_at = CASE WHEN done THEN $5 ELSE created_at END
WHERE id = $1;

-- name: GetDelivery :one
SELECT * FROM deliveries WHERE id = $1;

-- name: PruneDeliveries :exec
-- A kept line can change long after it was posted, so its row stays a year longer.
DELETE FROM deliveries WHERE done AND created_at < $1
    AND (kind NOT IN ('line', 'milestone') OR created_at + 31536000000000 < $1);

-- name: SetPost :exec
INSERT INTO posts (delivery_id, part, message_id) VALUES ($1, $2, $3)
ON CONFLICT (delivery_id, part) DO UPDATE SET message_id = excluded.message_id;

-- name: ListPosts :many
SELECT message_id FROM posts WHERE delivery_id = $1 ORDER BY part;

-- name: CountOwed :one
SELECT COUNT(*) FROM deliveries WHERE lane = $1 AND NOT done AND kind <> 'file';

-- name: UnfinishedPosts :many
SELECT p.message_id FROM posts p
WHERE p.delivery_id IN (SELECT d.id FROM deliveries d WHERE NOT d.done AND d.app <> $1);
