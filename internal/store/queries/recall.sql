-- name: NewestMessages :many
-- The newest message of each of RecentThreads.
SELECT i.message FROM conversations c
JOIN inputs i ON i.id = (
    SELECT n.id FROM inputs n WHERE n.conversation_id = c.id AND n.kind = 'message' ORDER BY n.sent_at DESC LIMIT 1
)
WHERE c.app = $1 AND c.parent = '' ORDER BY c.updated_at DESC LIMIT $2;
