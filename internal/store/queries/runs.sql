-- name: AddPrivateRun :exec
INSERT INTO private_runs (conversation_id, source, identity) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: GetPrivateRun :one
SELECT * FROM private_runs WHERE conversation_id = $1;

-- name: RunSources :many
SELECT DISTINCT source FROM private_runs ORDER BY source;

-- name: runReaders :many
SELECT DISTINCT account FROM readers WHERE place IN (CAST(@source AS TEXT), CAST(@run AS TEXT));
