-- name: AddDelivery :exec
INSERT INTO deliveries (id, lane, app, kind, message, turn_id, remark, created_at, buttons, term, position)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, COALESCE((SELECT h.term FROM holds h WHERE h.name = 'app ' || $3), ''),
    (SELECT COALESCE(MAX(d.position), 0) + 1 FROM deliveries d WHERE d.lane = $2 AND NOT d.done));

-- name: OwedLanes :many
SELECT DISTINCT lane FROM deliveries WHERE NOT done;

-- name: NextDelivery :one
SELECT * FROM deliveries WHERE lane = $1 AND NOT done ORDER BY position, created_at, id LIMIT 1;

-- name: TurnDelivery :one
SELECT * FROM deliveries WHERE turn_id = $1 AND kind = 'answer';

-- name: FinishDelivery :exec
-- A private notice may hold a one-time link, which is not kept once it is sent.
UPDATE deliveries SET done = TRUE, failure = $2, buttons = '', remark = '' WHERE id = $1 AND revision = $3;

-- name: ReopenDelivery :one
UPDATE deliveries SET done = FALSE, revision = revision + 1 WHERE id = $1 RETURNING lane;

-- name: GetDelivery :one
SELECT * FROM deliveries WHERE id = $1;

-- name: PruneDeliveries :exec
DELETE FROM deliveries WHERE done AND created_at < $1;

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
