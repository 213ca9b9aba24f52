-- name: ListSnapshots :many
SELECT * FROM snapshots WHERE conversation_id = $1 ORDER BY seq DESC;

-- name: SetSnapshot :exec
INSERT INTO snapshots (conversation_id, seq, ref, runtime, memory, read_at) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (conversation_id, seq) DO UPDATE
SET ref = excluded.ref, runtime = excluded.runtime, memory = excluded.memory, read_at = excluded.read_at, damaged = FALSE;

-- name: DeleteSnapshot :exec
DELETE FROM snapshots WHERE conversation_id = $1 AND seq = $2;

-- name: DeleteSnapshotsAfter :exec
DELETE FROM snapshots WHERE conversation_id = $1 AND seq > $2;

-- name: MarkDamaged :exec
UPDATE snapshots SET damaged = TRUE WHERE conversation_id = $1 AND seq = $2;

-- name: MarkSound :exec
UPDATE snapshots SET damaged = FALSE WHERE conversation_id = $1 AND seq <= $2;

-- name: spareDamaged :exec
INSERT INTO spared (conversation_id, ref) SELECT s.conversation_id, s.ref FROM snapshots s WHERE s.conversation_id = $1 AND s.damaged
ON CONFLICT DO NOTHING;

-- name: deleteDamaged :execrows
DELETE FROM snapshots WHERE conversation_id = $1 AND damaged;

-- name: KeptRefs :many
SELECT s.ref FROM snapshots s WHERE s.conversation_id = $1 UNION SELECT p.ref FROM spared p WHERE p.conversation_id = $1;

-- name: SetWorkingCopy :exec
UPDATE conversations SET working_copy = $2, runtime = $3, memory = $4, read_at = $5, lost_seq = $6, state = 'warm' WHERE id = $1;

-- name: DisownWorkingCopy :exec
UPDATE conversations SET working_copy = $2 WHERE id = $1;

-- name: AllRefs :many
SELECT s.conversation_id, s.ref, s.damaged FROM snapshots s UNION SELECT p.conversation_id, p.ref, TRUE FROM spared p;

-- name: CountUnsaved :one
SELECT COUNT(*) FROM conversations WHERE state <> 'asleep' AND state = 'unsaved';
