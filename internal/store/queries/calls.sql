-- name: AddCall :exec
INSERT INTO calls (conversation_id, turn_id, agent, speaker, payer, tokens, micros, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: ConversationSpend :one
SELECT CAST(COALESCE(SUM(micros), 0) AS BIGINT) AS spent,
    CAST(COALESCE((SELECT c.budget FROM conversations c WHERE c.id = $1), 0) AS BIGINT) AS budget
FROM calls WHERE conversation_id = $1;

-- name: AgentSpend :one
SELECT CAST(COALESCE(SUM(micros), 0) AS BIGINT) AS everyone,
    CAST(COALESCE(SUM(CASE WHEN speaker = $3 THEN micros END), 0) AS BIGINT) AS speaker
FROM calls WHERE agent = $1 AND created_at >= $2;

-- name: Spending :many
SELECT CAST(created_at / 86400000000 AS BIGINT) AS day, agent, speaker, COUNT(*) AS calls,
    CAST(SUM(tokens) AS BIGINT) AS tokens, CAST(SUM(micros) AS BIGINT) AS micros
FROM calls WHERE created_at >= $1 GROUP BY 1, 2, 3 ORDER BY 1 DESC, 2, 3;
