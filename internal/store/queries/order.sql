-- name: OpenRanks :many
-- The places in line of a thread's agents, on the messages that they have yet to take.
SELECT i.message_id, i.conversation_id, i.rank FROM conversations c JOIN inputs i ON i.conversation_id = c.id
WHERE c.surface = 'room' AND c.workspace = '' AND c.channel = $1 AND c.thread = $2
    AND i.state IN ('new', 'waiting') AND i.rank > 0;
