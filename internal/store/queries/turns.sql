-- name: AddTurn :exec
INSERT INTO turns (id, conversation_id, first_seq, speaker, started_at) VALUES ($1, $2, $3, $4, $5);

-- name: GetTurn :one
SELECT * FROM turns WHERE id = $1;

-- name: LastTurns :many
SELECT * FROM turns WHERE conversation_id = $1 ORDER BY first_seq DESC LIMIT $2;

-- name: SetReachedModel :exec
UPDATE turns SET reached_model = TRUE WHERE id = $1;

-- name: EndTurn :exec
UPDATE turns SET ending = $2, ended_at = $3 WHERE id = $1;

-- name: EffectiveTurns :many
-- The turns that may have changed the files or the memory, and were not undone. The newest comes first.
SELECT * FROM turns WHERE conversation_id = $1 AND NOT undone AND NOT private AND (reached_model OR ending = 'answered')
ORDER BY first_seq DESC LIMIT $2;

-- name: UndoTurns :exec
UPDATE turns SET undone = TRUE WHERE conversation_id = $1 AND first_seq >= $2;

-- name: UndoneTurns :many
SELECT id FROM turns WHERE conversation_id = $1 AND undone;

-- name: PrivateTurns :many
SELECT id FROM turns WHERE conversation_id = $1 AND private;

-- name: holdTurn :exec
UPDATE turns SET reader = $2, private = $3 WHERE id = $1;

-- name: releaseTurn :execrows
UPDATE turns SET reader = '' WHERE id = $1 AND reader <> '' AND NOT private;

-- name: StandingTurn :one
SELECT * FROM turns WHERE conversation_id = $1 AND NOT undone AND ending <> 'retried' ORDER BY first_seq DESC LIMIT 1;

-- name: UnindexedTurns :many
SELECT t.id, t.conversation_id, t.first_seq, t.started_at, c.surface, c.private
FROM turns t JOIN conversations c ON c.id = t.conversation_id
WHERE NOT t.searchable AND t.ending <> '' ORDER BY t.started_at LIMIT 200;

-- name: SetSearchable :execrows
UPDATE turns SET searchable = TRUE WHERE id = $1 AND NOT searchable;
