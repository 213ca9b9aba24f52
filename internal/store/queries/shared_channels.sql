-- name: AddSharedChannel :exec
INSERT INTO shared_channels (surface, workspace, channel) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING;

-- name: DeleteSharedChannel :exec
DELETE FROM shared_channels WHERE surface = $1 AND workspace = $2 AND channel = $3;

-- name: IsSharedChannel :one
SELECT EXISTS (SELECT 1 FROM shared_channels WHERE surface = $1 AND workspace = $2 AND channel = $3);
