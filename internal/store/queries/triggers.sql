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
