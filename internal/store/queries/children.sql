-- name: AddRound :exec
INSERT INTO rounds (turn_id, conversation_id, seq, message, heard, created_at)
VALUES (@turn_id, @conversation_id, (SELECT t.first_seq FROM turns t WHERE t.id = @turn_id), @message, @heard,
    @created_at);

-- name: GetRound :one
SELECT * FROM rounds WHERE turn_id = $1;

-- name: LockRound :one
UPDATE rounds SET seq = seq WHERE turn_id = $1 RETURNING *;

-- name: LastRound :one
SELECT * FROM rounds WHERE conversation_id = $1 ORDER BY seq DESC LIMIT 1;

-- name: CountRounds :one
-- The rounds since a message.
SELECT COUNT(*) FROM rounds WHERE conversation_id = $1 AND heard = $2;

-- name: ShowRound :exec
UPDATE rounds SET state = 'running', shown = TRUE WHERE turn_id = $1;

-- name: EndRound :exec
UPDATE rounds SET state = $2,
    ended_seq = (SELECT COALESCE(MAX(e.seq), 0) FROM events e WHERE e.conversation_id = rounds.conversation_id)
WHERE rounds.turn_id = $1;

-- name: DeleteRound :exec
DELETE FROM rounds WHERE turn_id = $1;

-- name: AddChild :exec
INSERT INTO children (turn_id, position, name, task) VALUES ($1, $2, $3, $4);

-- name: GetChild :one
SELECT * FROM children WHERE conversation_id = $1;

-- name: ChildrenOfRound :many
SELECT * FROM children WHERE turn_id = $1 ORDER BY position;

-- name: ShownChildren :many
-- The newest round's come first.
SELECT h.conversation_id, h.name, h.state FROM rounds r JOIN children h ON h.turn_id = r.turn_id
WHERE r.conversation_id = $1 AND r.shown ORDER BY r.seq DESC, h.position LIMIT $2;

-- name: saveChild :exec
UPDATE children SET conversation_id = $3, task = $4, state = $5, resumes = $6, result = $7
WHERE turn_id = $1 AND position = $2;

-- name: AddChildConversation :exec
-- A child has no thread of its own, so the id under which it is kept leads nowhere.
INSERT INTO conversations (
    id, parent, surface, workspace, channel, thread, agent, app, place, private, model, effort, statusline, follow_pulls,
    created_at, updated_at)
SELECT CAST(@child AS TEXT), c.id, c.surface, c.workspace, c.channel, c.thread || '/' || CAST(@child AS TEXT), c.agent,
       c.app, c.place, c.private, c.model, c.effort, c.statusline, c.follow_pulls, CAST(@now AS BIGINT),
       CAST(@now AS BIGINT)
FROM conversations c WHERE c.id = @parent;

-- name: InheritFetched :exec
-- The child's tree may hold any repository that its parent has fetched. Its branches have no history yet.
INSERT INTO branch_histories (conversation_id, repository, history)
SELECT CAST(@child AS TEXT), h.repository, '{}' FROM branch_histories h WHERE h.conversation_id = @parent;

-- name: ChildIDs :many
SELECT id FROM conversations WHERE parent = $1 AND parent <> '' ORDER BY id;

-- name: BusyChildren :many
-- Those that have a turn, or a message that waits for one.
SELECT c.id FROM conversations c WHERE c.parent = $1 AND c.parent <> '' AND (
    EXISTS (SELECT 1 FROM turns t WHERE t.conversation_id = c.id AND t.ending = '')
    OR EXISTS (SELECT 1 FROM inputs i WHERE i.conversation_id = c.id AND i.kind = 'message'
        AND i.state IN ('new', 'waiting')))
ORDER BY c.id;

-- name: ChildSpend :one
-- A child's calls are charged to its parent, under the child's own turns.
SELECT CAST(COALESCE(SUM(k.micros), 0) AS BIGINT) FROM calls k
WHERE k.conversation_id = @parent AND k.turn_id IN (SELECT t.id FROM turns t WHERE t.conversation_id = @child);

-- name: ChildrenAsks :many
-- PendingAsks for all of a conversation's children.
SELECT a.* FROM conversations c JOIN asks a ON a.conversation_id = c.id
WHERE c.parent = $1 AND c.parent <> '' AND NOT a.logged ORDER BY a.created_at;

-- name: dropRounds :many
UPDATE rounds SET state = 'stopped',
    ended_seq = (SELECT COALESCE(MAX(e.seq), 0) FROM events e WHERE e.conversation_id = rounds.conversation_id)
WHERE rounds.state IN ('asked', 'running')
RETURNING conversation_id, turn_id;

-- name: dropChildren :exec
UPDATE children SET state = 'stopped', result = 'The server was restored from a backup.'
WHERE state IN ('waiting', 'working');
