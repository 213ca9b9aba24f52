-- name: GetBranchHistory :one
SELECT history FROM branch_histories WHERE conversation_id = $1 AND repository = $2;

-- name: SetBranchHistory :exec
INSERT INTO branch_histories (conversation_id, repository, history) VALUES ($1, $2, $3)
ON CONFLICT (conversation_id, repository) DO UPDATE SET history = excluded.history;
