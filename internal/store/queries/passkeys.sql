-- name: AddPasskey :execrows
INSERT INTO passkeys (id, account, name, site, handle, credential, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT DO NOTHING;

-- name: GetPasskey :one
SELECT * FROM passkeys WHERE id = $1;

-- name: PasskeysOf :many
SELECT * FROM passkeys WHERE account = $1 ORDER BY created_at, id;

-- name: UsePasskey :exec
UPDATE passkeys SET credential = $2, used_at = $3 WHERE id = $1;

-- name: DeletePasskey :one
DELETE FROM passkeys WHERE account = $1 AND id = $2 RETURNING name;

-- name: DeletePasskeysOf :exec
DELETE FROM passkeys WHERE account = $1;
