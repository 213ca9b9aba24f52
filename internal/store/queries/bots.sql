-- name: LockApp :exec
UPDATE apps SET person = person WHERE id = $1;

-- name: CountBotAsks :one
SELECT COUNT(*) FROM messages WHERE app = $1 AND bot = $2 AND received_at > $3 AND reason = 'named_bot';

-- name: CountBotsInARow :one
-- The messages that a conversation has taken from bots since the last one from a person.
SELECT COUNT(*) FROM inputs i WHERE i.conversation_id = $1 AND i.reason = 'named_bot' AND i.sent_at > (
    SELECT COALESCE(MAX(p.sent_at), 0) FROM inputs p
    WHERE p.conversation_id = $1 AND p.kind = 'message' AND p.reason NOT IN ('named_bot', 'woken', 'followed_up')
);
