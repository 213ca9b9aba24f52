-- name: addToken :exec
INSERT INTO tokens (id, hash, name, account, scopes, agents, created_at, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: findToken :one
SELECT * FROM tokens WHERE hash = $1 AND (expires_at = 0 OR expires_at > $2);

-- name: ListTokens :many
SELECT * FROM tokens ORDER BY created_at, id;

-- name: DeleteToken :exec
DELETE FROM tokens WHERE id = $1;

-- name: DeleteTokensOf :exec
DELETE FROM tokens WHERE account = $1;
