-- name: firstMessages :many
-- The first message of each of the first turns that everyone in the thread can read.
SELECT t.id, e.body FROM turns t JOIN events e ON e.conversation_id = t.conversation_id AND e.seq = t.first_seq + 1
WHERE t.conversation_id = $1 AND t.reader = '' AND NOT t.private AND e.kind = 'message'
ORDER BY t.first_seq LIMIT 10;

-- name: Untitled :many
SELECT id FROM conversations WHERE title = '' AND titled_at < updated_at ORDER BY updated_at DESC LIMIT 100;

-- name: markTitled :one
UPDATE conversations SET titled_at = updated_at WHERE id = $1 RETURNING place;

-- name: setTitle :exec
UPDATE conversations SET title = $2, title_terms = $3 WHERE id = $1;

-- name: ClearTitle :exec
UPDATE conversations SET title = '', title_terms = '', titled_at = 0 WHERE id = $1;
