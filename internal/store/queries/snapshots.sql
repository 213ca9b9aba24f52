-- name: ListSnapshots :many
SELECT * FROM snapshots WHERE conversation_id = $1 ORDER BY seq DESC;

-- name: SetSnapshot :exec
INSERT INTO snapshots (conversation_id, seq, ref, runtime, memory, read_at) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (conversation_id, seq) DO UPDATE
SET ref = excluded.ref, runtime = excluded.runtime, memory = excluded.memory, read_at = excluded.read_at,
    damaged = FALSE;

-- name: DeleteSnapshot :exec
DELETE FROM snapshots WHERE conversation_id = $1 AND seq = $2;

-- name: DeleteSnapshotsAfter :exec
DELETE FROM snapshots WHERE conversation_id = $1 AND seq > $2;

-- name: MarkDamaged :exec
UPDATE snapshots SET damaged = TRUE WHERE conversation_id = $1 AND seq = $2;

-- name: MarkSound :exec
UPDATE snapshots SET damaged = FALSE WHERE conversation_id = $1 AND seq <= $2;

-- name: keepDamagedObjects :exec
INSERT INTO spared (conversation_id, ref) SELECT s.conversation_id, s.ref FROM snapshots s
WHERE s.conversation_id = $1 AND s.damaged
ON CONFLICT DO NOTHING;

-- name: deleteDamaged :execrows
DELETE FROM snapshots WHERE conversation_id = $1 AND damaged;

-- name: KeptRefs :many
SELECT s.ref FROM snapshots s WHERE s.conversation_id = $1 UNION SELECT p.ref FROM spared p
WHERE p.conversation_id = $1;

-- name: SetWorkingCopy :exec
UPDATE conversations SET working_copy = $2, runtime = $3, memory = $4, read_at = $5, lost_seq = $6, state = 'warm'
WHERE id = $1;

-- name: DisownWorkingCopy :exec
UPDATE conversations SET working_copy = $2 WHERE id = $1;

-- name: CountUnsaved :one
SELECT COUNT(*) FROM conversations WHERE state <> 'asleep' AND state = 'unsaved';

-- name: LastEndedTurn :one
-- The last of EffectiveTurns that has ended, up to an event.
SELECT * FROM turns WHERE conversation_id = $1 AND first_seq <= $2 AND ending <> ''
    AND NOT undone AND NOT private AND (reached_model OR ending = 'answered')
ORDER BY first_seq DESC LIMIT 1;

-- name: AwakeConversations :many
SELECT id, state FROM conversations WHERE state <> 'asleep';

-- name: ConversationIDs :many
SELECT id FROM conversations;

-- name: AllSnapshots :many
SELECT * FROM snapshots ORDER BY conversation_id, seq DESC;

-- name: AllSpared :many
SELECT * FROM spared;

-- name: AllAttachments :many
SELECT id, conversation_id, size FROM files;

-- name: DueChecks :many
SELECT c.id FROM conversations c LEFT JOIN snapshot_checks k ON k.conversation_id = c.id
WHERE c.state = 'asleep' AND COALESCE(k.due_at, 0) <= CAST(@due AS BIGINT)
ORDER BY COALESCE(k.due_at, 0), c.id LIMIT @most;

-- name: GetCheck :one
SELECT * FROM snapshot_checks WHERE conversation_id = $1;

-- name: SetCheck :exec
INSERT INTO snapshot_checks (conversation_id, due_at, damage, undo_only, object, object_read, object_crc)
VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (conversation_id) DO UPDATE SET due_at = excluded.due_at, damage = excluded.damage,
    undo_only = excluded.undo_only, object = excluded.object, object_read = excluded.object_read,
    object_crc = excluded.object_crc;

-- name: LockAsleep :execrows
-- No row means that the conversation has had an owner since that epoch.
UPDATE conversations SET epoch = epoch WHERE id = $1 AND epoch = $2 AND state = 'asleep';

-- name: DamagedConversations :many
SELECT k.* FROM snapshot_checks k JOIN conversations c ON c.id = k.conversation_id
WHERE k.damage <> '' AND c.state = 'asleep' ORDER BY k.conversation_id;

-- name: AddStray :exec
INSERT INTO strays (conversation_id, original, erase_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: ListStrays :many
SELECT * FROM strays ORDER BY conversation_id;

-- name: ExpireStray :exec
UPDATE strays SET erase_at = 0 WHERE conversation_id = $1;

-- name: AdoptStray :execrows
DELETE FROM strays WHERE conversation_id = $1 AND erase_at <> 0;

-- name: DeleteStray :exec
DELETE FROM strays WHERE conversation_id = $1;

-- name: SetCopy :exec
INSERT INTO copies (kind, node, path, made_at) VALUES ($1, $2, $3, $4)
ON CONFLICT (node, path) DO UPDATE SET kind = excluded.kind, made_at = excluded.made_at;

-- name: DeleteCopy :exec
DELETE FROM copies WHERE node = $1 AND path = $2;

-- name: ListCopies :many
SELECT * FROM copies ORDER BY made_at DESC, path;

-- name: ForksOf :many
-- A fork's turn has its original's id and a suffix.
SELECT DISTINCT t.conversation_id FROM turns t WHERE t.id LIKE (
    SELECT o.id || '.%' FROM turns o WHERE o.conversation_id = $1 ORDER BY o.first_seq LIMIT 1);
