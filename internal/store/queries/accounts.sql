-- name: ListAccounts :many
SELECT * FROM accounts ORDER BY name;

-- name: SetAccount :exec
INSERT INTO accounts (name, role) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET role = excluded.role;

-- name: DeleteAccount :exec
DELETE FROM accounts WHERE name = $1;

-- name: ListIdentities :many
SELECT * FROM identities ORDER BY identity;

-- name: SetIdentity :exec
INSERT INTO identities (identity, account) VALUES ($1, $2)
ON CONFLICT (identity) DO UPDATE SET account = excluded.account;

-- name: DeleteIdentities :exec
DELETE FROM identities WHERE account = $1;
