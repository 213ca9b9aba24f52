-- name: AnswerPosts :many
-- The messages that hold a conversation's own answers and asks.
SELECT p.message_id FROM posts p
WHERE p.delivery_id IN (
    SELECT d.id FROM deliveries d WHERE d.turn_id IN (SELECT t.id FROM turns t WHERE t.conversation_id = $1)
);

-- name: RenameBranchHistory :exec
UPDATE branch_histories SET repository = @present
WHERE branch_histories.conversation_id = @id AND branch_histories.repository = @former AND NOT EXISTS (
    SELECT 1 FROM branch_histories h WHERE h.conversation_id = @id AND h.repository = @present
);

-- name: SetPlace :exec
UPDATE conversations SET place = $2, private = $3 WHERE id = $1 OR parent = $1;
