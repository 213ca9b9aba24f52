-- name: UseEnvironment :exec
INSERT INTO environments (id, agent, subject, used_at) VALUES ($1, $2, $3, $4)
ON CONFLICT (id) DO UPDATE SET used_at = excluded.used_at;

-- name: GetEnvironment :one
SELECT * FROM environments WHERE id = $1;

-- name: ListEnvironments :many
SELECT * FROM environments ORDER BY agent, subject;

-- name: DeleteEnvironment :one
DELETE FROM environments WHERE id = $1 RETURNING base;

-- name: ClaimBuild :execrows
-- The claim replaces only the one that the caller has seen.
UPDATE environments SET build = @build, stage = @stage, term = @term, claimed_at = @claimed_at
WHERE id = @id AND build = @seen_build AND stage = @seen_stage AND ended_at = @ended_at;

-- name: SetBuildStage :execrows
UPDATE environments SET stage = $3, claimed_at = $4 WHERE id = $1 AND build = $2;

-- name: DropBuild :exec
UPDATE environments SET build = '', stage = '', term = '' WHERE id = $1 AND build = $2;

-- name: EndBuild :one
UPDATE environments SET build = '', stage = '', term = '',
    tried = $3, began_at = $4, ended_at = $5, failure = $6, log = $7
WHERE id = $1 AND build = $2 RETURNING base;

-- name: SetEnvironmentBase :exec
UPDATE environments SET base = $2, content = $3, built_at = $4 WHERE id = $1;

-- name: ClearEnvironmentBase :exec
UPDATE environments SET base = '', content = '', built_at = 0, tried = '', failure = '' WHERE base = $1;
