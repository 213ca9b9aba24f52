-- name: AddSchedule :one
-- It gives how far the schedule has been followed.
INSERT INTO schedules (id, fired_at) VALUES ($1, $2)
ON CONFLICT (id) DO UPDATE SET fired_at = schedules.fired_at RETURNING fired_at;

-- name: ClaimTick :execrows
UPDATE schedules SET fired_at = $2 WHERE id = $1 AND fired_at < $2;

-- name: AddFiring :exec
INSERT INTO firings (id, agent, run, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: GetFiring :one
SELECT * FROM firings WHERE id = $1;

-- name: ListFirings :many
SELECT id FROM firings;

-- name: DeleteFiring :exec
DELETE FROM firings WHERE id = $1;

-- name: Occur :execrows
-- It changes no row while an earlier one holds.
INSERT INTO occurred (id, expires_at) VALUES (@id, @expires_at)
ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at WHERE occurred.expires_at <= @now;

-- name: PruneOccurred :exec
DELETE FROM occurred WHERE expires_at < $1;

-- name: BusyRunsBeside :many
-- The runs that post in a thread and have conversations of their own, with a turn or a message that waits for one.
SELECT c.id, c.created_at FROM conversations c
WHERE c.surface = @surface AND c.workspace = @workspace AND c.channel = @channel AND c.agent = @agent AND c.once
    AND SUBSTR(c.thread, 1, LENGTH(CAST(@prefix AS TEXT))) = CAST(@prefix AS TEXT) AND (
    EXISTS (SELECT 1 FROM turns t WHERE t.conversation_id = c.id AND t.ending = '')
    OR EXISTS (SELECT 1 FROM inputs i WHERE i.conversation_id = c.id AND i.kind = 'message'
        AND i.state IN ('new', 'waiting')))
ORDER BY c.id;
