-- name: ListLogins :many
SELECT * FROM logins WHERE identity = $1 ORDER BY provider, kind;

-- name: GetLogin :one
SELECT * FROM logins WHERE identity = $1 AND provider = $2 AND kind = $3;

-- name: SetLogin :exec
INSERT INTO logins (identity, provider, kind, sealed, created_at) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (identity, provider, kind) DO UPDATE SET sealed = excluded.sealed, created_at = excluded.created_at;

-- name: RefreshLogin :exec
-- It changes nothing if the login was erased or replaced meanwhile.
UPDATE logins SET sealed = @sealed WHERE identity = @identity AND provider = @provider AND sealed = @was;

-- name: DeleteLogins :execrows
DELETE FROM logins WHERE identity = $1 AND provider = $2;

-- name: GetPayer :one
SELECT * FROM payers WHERE id = $1;

-- name: SetPayer :exec
INSERT INTO payers (id, broken, allowances) VALUES ($1, $2, $3)
ON CONFLICT (id) DO UPDATE
SET broken = excluded.broken, allowances = COALESCE(NULLIF(excluded.allowances, ''), payers.allowances);

-- name: DeletePayer :exec
DELETE FROM payers WHERE id = $1;

-- name: LoginHolders :many
SELECT DISTINCT identity FROM logins ORDER BY identity;

-- name: DeleteLoginsOf :exec
DELETE FROM logins WHERE identity = $1;
