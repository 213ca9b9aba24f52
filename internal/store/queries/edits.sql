-- name: GetMessage :one
SELECT * FROM messages WHERE app = $1 AND channel = $2 AND message_id = $3;

-- name: ChangesOf :many
-- A post's edits, deletions and other changes, oldest first.
SELECT * FROM messages WHERE app = $1 AND channel = $2 AND post = $3 AND post <> '' ORDER BY sent_at, received_at;

-- name: ReopenPost :exec
-- The post is routed again, as it now reads.
UPDATE messages SET reason = '', unseen = FALSE, message = $4, received_at = $5
WHERE app = $1 AND channel = $2 AND message_id = $3;

-- name: ClearMessageText :exec
UPDATE messages SET message = '' WHERE app = $1 AND channel = $2 AND message_id = $3 AND reason <> '';

-- name: MessageInput :one
-- The input that an app has made of a message. CROSS keeps SQLite from going through all the channel's conversations.
SELECT i.* FROM inputs i CROSS JOIN conversations c
WHERE c.id = i.conversation_id AND c.app = $1 AND c.channel = $2 AND i.message_id = $3 LIMIT 1;

-- name: EditInput :exec
UPDATE inputs SET message = $2, edited = TRUE WHERE id = $1 AND deleted_at = 0;

-- name: MarkInputDeleted :exec
UPDATE inputs SET message = $2, deleted_at = $3 WHERE id = $1 AND deleted_at = 0;

-- name: ChangedInputs :many
SELECT * FROM inputs WHERE conversation_id = $1 AND (edited OR deleted_at <> 0);

-- name: HasStandingMessage :one
-- Whether a turn has a message that is not deleted.
SELECT EXISTS (SELECT 1 FROM inputs WHERE turn_id = $1 AND deleted_at = 0);
