-- name: addAudit :exec
INSERT INTO audit (id, actor, action, subject, detail, created_at) VALUES ($1, $2, $3, $4, $5, $6);

-- name: ListAudit :many
SELECT * FROM audit WHERE id < $1 ORDER BY id DESC LIMIT $2;

-- name: lastAudited :one
SELECT detail FROM audit WHERE action = $1 AND subject = $2 ORDER BY id DESC LIMIT 1;
