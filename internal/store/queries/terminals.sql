-- name: PutTerminalUser :exec
INSERT INTO terminal_users (conversation_id, person, name, updated_at) VALUES ($1, $2, $3, $4)
ON CONFLICT (conversation_id, person) DO UPDATE SET name = excluded.name, updated_at = excluded.updated_at;

-- name: ListTerminalUsers :many
SELECT * FROM terminal_users WHERE conversation_id = $1 ORDER BY person;
