-- name: conversationsOf :many
-- speaker is a pattern for the JSON of a person.
SELECT * FROM conversations c
WHERE c.app = @app AND c.parent = '' AND c.updated_at >= @since
    AND EXISTS (SELECT 1 FROM turns t WHERE t.conversation_id = c.id AND t.speaker LIKE CAST(@speaker AS TEXT))
ORDER BY c.updated_at DESC, c.id LIMIT @most;

-- name: firstMessageOf :one
SELECT message FROM inputs WHERE conversation_id = @conversation_id AND message LIKE CAST(@sender AS TEXT)
    AND kind = 'message' AND reason <> 'followed_up' AND deleted_at = 0
ORDER BY sent_at, id LIMIT 1;
