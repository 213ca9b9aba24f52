-- name: addTicket :exec
INSERT INTO tickets (hash, kind, holder, detail, expires_at) VALUES ($1, $2, $3, $4, $5);

-- name: getTicket :one
SELECT * FROM tickets WHERE hash = $1 AND kind = $2 AND expires_at > $3;

-- name: spendTicket :one
DELETE FROM tickets WHERE hash = $1 AND kind = $2 AND expires_at > $3 RETURNING *;

-- name: HoldsTicket :one
SELECT EXISTS (SELECT 1 FROM tickets WHERE holder = $1 AND kind = $2 AND expires_at > $3);

-- name: DeleteTickets :exec
DELETE FROM tickets WHERE holder = $1 AND kind = $2;

-- name: PruneTickets :exec
DELETE FROM tickets WHERE expires_at < $1;
