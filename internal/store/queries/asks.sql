-- name: AddAsk :exec
INSERT INTO asks (id, conversation_id, turn_id, asked, form, arguments, speaker, starter, private, logged, created_at,
    deadline_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: GetAsk :one
SELECT * FROM asks WHERE id = $1;

-- name: OpenAsks :many
SELECT * FROM asks WHERE outcome = '' AND deadline_at > $1 AND NOT logged ORDER BY created_at;

-- name: PendingAsks :many
-- Those whose outcome, if they have one, is not in the log yet.
SELECT * FROM asks WHERE conversation_id = $1 AND NOT logged ORDER BY created_at;

-- name: CloseAsk :execrows
-- The first outcome stands.
UPDATE asks SET outcome = $2 WHERE id = $1 AND outcome = '';

-- name: SetAskLogged :exec
UPDATE asks SET logged = TRUE, form = '', arguments = '' WHERE id = $1;

-- name: Said :many
-- The messages of those whom the agent serves.
SELECT message FROM inputs WHERE conversation_id = $1 AND kind = 'message' AND state = 'taken'
ORDER BY sent_at DESC LIMIT 500;

-- name: Speakers :many
SELECT DISTINCT speaker FROM turns WHERE conversation_id = $1;

-- name: Askers :many
-- The agents that are waiting for people in a thread, first the one whose ask is named.
SELECT c.agent FROM conversations c JOIN conversations k ON k.id = c.id OR k.parent = c.id
JOIN asks a ON a.conversation_id = k.id
WHERE c.surface = @surface AND c.workspace = @workspace AND c.channel = @channel AND c.thread = @thread
    AND (NOT a.logged OR a.id = @named)
ORDER BY CASE WHEN a.id = @named THEN 0 ELSE 1 END, a.created_at;

-- name: TurnAsks :many
SELECT asked FROM asks WHERE conversation_id = $1 AND turn_id = $2;
