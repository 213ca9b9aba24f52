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

-- name: RetireSpend :exec
-- suffix is added to the speaker, and so frees an identity that goes with the account's name.
UPDATE spend SET former = @former, removed_at = @removed_at, speaker = speaker || CAST(@suffix AS TEXT)
WHERE speaker = @speaker AND former = '';

-- name: CostlyConversations :many
-- Those that have a cap of their own, or have spent at least so much. The most recently active comes first.
SELECT sqlc.embed(c), CAST(SUM(k.micros) AS BIGINT) AS spent
FROM conversations c JOIN calls k ON k.conversation_id = c.id
WHERE c.updated_at >= @since
GROUP BY c.id HAVING c.budget > 0 OR SUM(k.micros) >= CAST(@at_least AS BIGINT)
ORDER BY c.updated_at DESC, c.id;
