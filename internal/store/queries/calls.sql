-- name: addCall :exec
INSERT INTO calls (conversation_id, turn_id, agent, speaker, payer, tokens, micros, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: addSpend :exec
INSERT INTO spend (day, agent, speaker, calls, tokens, micros) VALUES ($1, $2, $3, 1, $4, $5)
ON CONFLICT (day, agent, speaker) DO UPDATE
SET calls = spend.calls + 1, tokens = spend.tokens + excluded.tokens, micros = spend.micros + excluded.micros;

-- name: ConversationSpend :one
SELECT CAST(COALESCE(SUM(micros), 0) AS BIGINT) AS spent,
       CAST(COALESCE((SELECT c.budget FROM conversations c WHERE c.id = $1), 0) AS BIGINT) AS budget
FROM calls WHERE conversation_id = $1;

-- name: AgentSpend :one
SELECT CAST(COALESCE(SUM(micros), 0) AS BIGINT) AS everyone,
       CAST(COALESCE(SUM(CASE WHEN speaker = $3 THEN micros END), 0) AS BIGINT) AS speaker
FROM spend WHERE agent = $1 AND day = $2;

-- name: Spending :many
SELECT * FROM spend WHERE day >= $1 ORDER BY day DESC, agent, speaker;
