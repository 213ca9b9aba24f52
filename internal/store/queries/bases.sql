-- name: AddBase :exec
INSERT INTO bases (id, state, node, folders, created_at, sweep_at) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT DO NOTHING;

-- name: GetBase :one
SELECT * FROM bases WHERE id = $1;

-- name: ListBases :many
SELECT * FROM bases ORDER BY created_at, id;

-- name: KeepBase :execrows
-- No row means that the draft has been swept.
UPDATE bases SET state = 'current', ref = $2, size = $3 WHERE id = $1 AND state = 'draft';

-- name: RetireBase :exec
UPDATE bases SET state = 'retired', sweep_at = $2 WHERE id = $1 AND state = 'current';

-- name: LockStoredBase :execrows
-- A new reference and a sweep both begin with this lock. No row means that the base is not, or no longer, stored.
UPDATE bases SET state = state WHERE id = $1 AND state IN ('current', 'retired');

-- name: MarkBaseSwept :execrows
UPDATE bases SET state = 'swept' WHERE bases.id = $1 AND bases.state = $2
    AND NOT EXISTS (SELECT 1 FROM base_references r WHERE r.base_id = $1);

-- name: DeleteSweptBase :exec
DELETE FROM bases WHERE id = $1 AND state = 'swept';

-- name: ReplaceBaseRef :execrows
-- No row means that another node has mended the base first, or that it has been swept.
UPDATE bases SET ref = @mended, size = @size, damage = '', check_at = 0, object = '', object_read = 0, object_crc = 0
WHERE id = @id AND ref = @damaged AND state IN ('current', 'retired');

-- name: SetBaseCheck :execrows
-- No row means that the base has been mended or swept since it was read.
UPDATE bases SET check_at = $3, damage = $4, object = $5, object_read = $6, object_crc = $7
WHERE id = $1 AND ref = $2 AND state IN ('current', 'retired');

-- name: AddBaseReference :exec
INSERT INTO base_references (conversation_id, base_id) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: BasesOf :many
SELECT base_id FROM base_references WHERE conversation_id = $1;

-- name: DeleteBaseReference :exec
DELETE FROM base_references WHERE conversation_id = $1 AND base_id = $2;

-- name: CountBaseReferences :one
SELECT COUNT(*) FROM base_references WHERE base_id = $1;
