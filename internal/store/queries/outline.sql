-- name: listOutline :many
-- It is listEvents without the tool calls and the remarks.
SELECT e.*, CAST(CASE WHEN e.reader <> '' AND NOT EXISTS (SELECT 1 FROM turns t WHERE t.id = e.turn_id
    AND NOT t.private AND t.reader <> '') THEN 1 ELSE 0 END AS BIGINT) AS private
FROM events e WHERE e.conversation_id = $1 AND e.seq > $2 AND e.kind NOT IN ('tool_started', 'tool_ended', 'remark')
ORDER BY e.seq LIMIT $3;

-- name: listStepMarks :many
SELECT seq, turn_id, reader FROM events
WHERE conversation_id = @conversation_id AND seq > @after AND seq < @before AND kind IN ('tool_started', 'remark')
ORDER BY seq;

-- name: setEventReader :exec
UPDATE events SET reader = $3 WHERE conversation_id = $1 AND seq = $2;

-- name: TurnStartAt :one
-- The first event of the last turn that had begun by an event, or 0.
SELECT CAST(COALESCE(MAX(first_seq), 0) AS BIGINT) FROM turns WHERE conversation_id = $1 AND first_seq <= $2;
