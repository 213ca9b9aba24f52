-- name: AddChanges :exec
INSERT INTO changes (turn_id, conversation_id, seq, state, created_at)
SELECT t.id, t.conversation_id, t.first_seq, CAST(@state AS TEXT), CAST(@now AS BIGINT) FROM turns t
WHERE t.id = @id AND NOT t.private AND (t.reached_model OR t.ending = 'answered');

-- name: SetChanges :exec
UPDATE changes SET state = 'known', files = $2, added = $3, removed = $4, own = $5, whole = $6 WHERE turn_id = $1;

-- name: MissChanges :exec
UPDATE changes SET state = 'missed' WHERE turn_id = $1;

-- name: SetWholeChanges :exec
UPDATE changes SET whole = $2 WHERE turn_id = $1 AND whole = '';

-- name: ReplaceWholeChanges :exec
INSERT INTO changes (turn_id, conversation_id, seq, state, own, whole, created_at) VALUES ($1, $2, $3, 'known', $4, $5, $6)
ON CONFLICT (turn_id) DO UPDATE SET whole = excluded.whole;

-- name: DropOldWholes :exec
-- !undo goes back one turn, so two are enough.
UPDATE changes SET whole = '' WHERE changes.conversation_id = $1 AND changes.whole <> '' AND changes.seq NOT IN (
    SELECT n.seq FROM changes n WHERE n.conversation_id = $1 ORDER BY n.seq DESC LIMIT 2);

-- name: DeleteChangesAfter :exec
DELETE FROM changes WHERE conversation_id = $1 AND seq > $2;

-- name: GetChangesStat :one
SELECT state, files, added, removed, created_at FROM changes WHERE turn_id = $1;

-- name: GetOwnChanges :one
SELECT own FROM changes WHERE conversation_id = $1 AND turn_id = $2;

-- name: NewestChanges :one
SELECT turn_id, state, whole, created_at FROM changes WHERE conversation_id = $1 ORDER BY seq DESC LIMIT 1;

-- name: TurnsWithChanges :many
SELECT c.turn_id, c.files, c.added, c.removed, t.speaker, t.started_at,
       (SELECT COUNT(*) FROM turns e WHERE e.conversation_id = c.conversation_id AND e.first_seq <= c.seq) AS number
FROM changes c JOIN turns t ON t.id = c.turn_id
WHERE c.conversation_id = $1 AND c.files > 0 ORDER BY c.seq DESC LIMIT $2;

-- name: ForkChanges :exec
INSERT INTO changes (turn_id, conversation_id, seq, state, files, added, removed, own, whole, created_at)
SELECT c.turn_id || CAST(@suffix AS TEXT), CAST(@copy AS TEXT), c.seq,
       CASE WHEN c.state = 'due' THEN 'missed' ELSE c.state END, c.files, c.added, c.removed, c.own, c.whole, c.created_at
FROM changes c WHERE c.conversation_id = @original AND c.seq <= @last_turn;

-- name: SetHandedOut :exec
UPDATE conversations SET handed_out = $2 WHERE id = $1;
