-- name: AddNode :exec
INSERT INTO nodes (id, term, room, expires_at, address) VALUES ($1, $2, $3, $4, $5);

-- name: RenewNode :execrows
UPDATE nodes SET room = $3, expires_at = $4 WHERE id = $1 AND term = $2;

-- name: ReapNodes :execrows
DELETE FROM nodes WHERE expires_at < $1 OR id = $2;

-- name: DeleteNode :exec
DELETE FROM nodes WHERE id = $1 AND term = $2;

-- name: ListNodes :many
SELECT * FROM nodes ORDER BY id;

-- name: TakeAssignment :execrows
INSERT INTO holds (name, node, term) VALUES ($1, $2, $3)
ON CONFLICT (name) DO UPDATE SET term = excluded.term WHERE holds.node = excluded.node;

-- name: DropAssignment :exec
DELETE FROM holds WHERE name = $1 AND term = $2;

-- name: ListAssignments :many
SELECT * FROM holds ORDER BY name;

-- name: HeldElsewhere :one
SELECT EXISTS (SELECT 1 FROM conversations c JOIN nodes n ON n.id = c.node WHERE c.id = $1 AND c.node <> $2);

-- name: TouchNode :exec
-- The value changes because SQLite skips the write of an equal row.
UPDATE nodes SET expires_at = expires_at + 1 WHERE id = $1;
