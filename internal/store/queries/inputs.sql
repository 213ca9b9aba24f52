-- name: addInput :exec
INSERT INTO inputs (id, conversation_id, message_id, kind, message, reason, sent_at, detail, rank)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT DO NOTHING;

-- name: OpenInputs :many
SELECT * FROM inputs WHERE conversation_id = $1 AND state IN ('new', 'waiting') ORDER BY sent_at, id;

-- name: SetInput :exec
UPDATE inputs SET state = $2, turn_id = $3 WHERE id = $1;

-- name: ReturnInputs :exec
UPDATE inputs SET state = 'waiting', turn_id = '' WHERE conversation_id = $1 AND turn_id = $2;

-- name: InputsSince :many
SELECT message_id FROM inputs WHERE conversation_id = $1 AND sent_at >= $2 AND state <> 'declined';

-- name: FindInputs :many
SELECT sqlc.embed(i), c.agent, c.app, c.channel FROM inputs i
JOIN conversations c ON c.id = i.conversation_id
WHERE i.message_id = $1 ORDER BY c.agent;

-- name: GetInput :one
SELECT * FROM inputs WHERE conversation_id = $1 AND message_id = $2;

-- name: UnseenInputs :many
-- The messages of turns that were cut off before the model, since the same speaker's last turn that reached it.
SELECT i.message FROM inputs i WHERE i.turn_id IN (
    SELECT t.id FROM turns t
    WHERE t.conversation_id = $1 AND t.speaker = $2 AND t.ending <> '' AND NOT t.undone AND NOT t.private
    AND t.first_seq > (
        SELECT COALESCE(MAX(r.first_seq), 0) FROM turns r
        WHERE r.conversation_id = $1 AND r.speaker = $2 AND (r.reached_model OR r.ending = 'answered')
    ) AND t.first_seq > $3
) ORDER BY i.sent_at;

-- name: TurnMessage :one
SELECT message FROM inputs WHERE turn_id = $1 ORDER BY sent_at DESC LIMIT 1;

-- name: AnyAhead :one
-- Whether an agent of a lower rank is still to answer a message, and is not waiting for a person.
SELECT EXISTS (
    SELECT 1 FROM inputs i WHERE i.message_id = $1 AND i.rank > 0 AND i.rank < $2
    AND (i.state IN ('new', 'waiting') OR i.turn_id <> ''
    AND EXISTS (SELECT 1 FROM deliveries d WHERE d.turn_id = i.turn_id AND NOT d.done))
    AND NOT EXISTS (SELECT 1 FROM asks a WHERE a.conversation_id = i.conversation_id AND NOT a.logged)
);

-- name: FirstMessage :one
SELECT message FROM inputs WHERE conversation_id = $1 AND kind = 'message' ORDER BY sent_at, id LIMIT 1;

-- name: lastMoment :one
SELECT CAST(COALESCE(MAX(m.at), 0) AS BIGINT) FROM (
    SELECT MAX(i.sent_at) AS at FROM inputs i WHERE i.conversation_id = $1
    UNION ALL
    SELECT MAX(a.created_at) AS at FROM asks a WHERE a.conversation_id = $1
) m;
