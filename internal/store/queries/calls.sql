-- name: AddCall :exec
INSERT INTO calls (conversation_id, turn_id, agent, speaker, payer, tokens, micros, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: ConversationSpend :one
SELECT CAST(COALESCE(SUM(micros), 0) AS BIGINT) FROM calls WHERE conversation_id = $1;

-- name: AgentSpend :one
SELECT CAST(COALESCE(SUM(micros), 0) AS BIGINT) AS everyone,
    CAST(COALESCE(SUM(CASE WHEN speaker = $3 THEN micros END), 0) AS BIGINT) AS speaker
FROM calls WHERE agent = $1 AND created_at >= $2;
