-- name: addTicket :exec
INSERT INTO tickets (hash, kind, holder, detail, expires_at, created_at) VALUES ($1, $2, $3, $4, $5, $6);

-- name: getTicket :one
SELECT * FROM tickets WHERE hash = $1 AND kind = $2 AND expires_at > $3;

-- name: spendTicket :one
DELETE FROM tickets WHERE hash = $1 AND kind = $2 AND expires_at > $3 RETURNING *;

-- name: IsConnecting :one
-- Whether someone has an offer to connect, and has saved no login since it was made.
SELECT EXISTS (
    SELECT 1 FROM tickets t WHERE t.holder = $1 AND t.kind = 'connect' AND t.expires_at > $2
    AND NOT EXISTS (SELECT 1 FROM logins l WHERE l.identity = t.holder AND l.created_at > t.created_at)
);

-- name: DeleteTickets :exec
DELETE FROM tickets WHERE holder = $1 AND kind = $2;

-- name: PruneTickets :exec
DELETE FROM tickets WHERE expires_at < $1;
