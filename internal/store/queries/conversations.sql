-- name: AddConversation :exec
INSERT INTO conversations (id, surface, workspace, channel, thread, agent, app, place, private, once, created_at,
    updated_at)
VALUES (@id, @surface, @workspace, @channel, @thread, @agent, @app, @place,
        COALESCE((SELECT r.private FROM rooms r WHERE r.surface = 'room' AND r.surface = @surface
    AND r.id = @channel), CAST(@private AS BOOLEAN)), @once, @now, @now)
ON CONFLICT DO NOTHING;

-- name: GetConversation :one
SELECT * FROM conversations WHERE id = $1;

-- name: FindConversation :one
SELECT * FROM conversations
WHERE surface = $1 AND workspace = $2 AND channel = $3 AND thread = $4 AND agent = $5;

-- name: ListConversations :many
-- A conversation that has had no turn yet comes with no speaker. agents, identities, repo_agents and chosen have a
-- space on both sides of each. A filter that is empty lets all through. chosen are ids that the caller can read.
-- A private run has no thread in which to find it, so it is listed for those who can read it.
SELECT sqlc.embed(c), CAST(COALESCE(t.ending, '') AS TEXT) AS ending, t.speaker,
    EXISTS (SELECT 1 FROM inputs i WHERE i.conversation_id = c.id AND i.state IN ('new', 'waiting')) AS waiting
FROM conversations c
LEFT JOIN turns t ON t.id = (SELECT l.id FROM turns l WHERE l.conversation_id = c.id ORDER BY l.first_seq DESC LIMIT 1)
WHERE c.updated_at >= @since AND c.updated_at <= @before AND (c.updated_at < @before OR c.id < @before_id)
    AND (CAST(@chosen AS TEXT) = ''
    OR REPLACE(CAST(@chosen AS TEXT), ' ' || c.id || ' ', '') <> CAST(@chosen AS TEXT))
    AND (NOT c.private OR CAST(@chosen AS TEXT) <> '' OR EXISTS (
        SELECT 1 FROM private_runs p WHERE p.conversation_id = c.id AND (
            REPLACE(CAST(@identities AS TEXT), ' ' || p.identity || ' ', '') <> CAST(@identities AS TEXT)
            OR EXISTS (SELECT 1 FROM readers r WHERE r.account = @account AND r.place IN (p.source, c.id)))))
    AND (CAST(@agents AS TEXT) = ''
    OR REPLACE(CAST(@agents AS TEXT), ' ' || c.agent || ' ', '') <> CAST(@agents AS TEXT))
    AND CAST(@agent AS TEXT) IN ('', c.agent)
    AND CAST(@surface AS TEXT) IN ('', c.surface)
    AND (CAST(@exact AS TEXT) IN ('', c.id) OR CAST(@words AS TEXT) <> '' AND c.title_terms LIKE CAST(@words AS TEXT)
    OR c.id IN (SELECT p.conversation_id FROM pulls p WHERE CAST(p.number AS TEXT) = CAST(@exact AS TEXT)
        AND NOT EXISTS (SELECT 1 FROM turns h WHERE h.id = p.turn_id AND h.reader <> '')))
    AND (CAST(@repo AS TEXT) = ''
    OR REPLACE(CAST(@repo_agents AS TEXT), ' ' || c.agent || ' ', '') <> CAST(@repo_agents AS TEXT)
    OR c.place LIKE '%/%#%' AND REPLACE(LOWER(c.place), CAST(@repo AS TEXT), '') <> LOWER(c.place)
    OR c.id IN (SELECT a.conversation_id FROM repo_changes a
        WHERE REPLACE(LOWER(a.url), CAST(@repo AS TEXT), '') <> LOWER(a.url)
        AND NOT EXISTS (SELECT 1 FROM turns h WHERE h.id = a.turn_id AND (h.undone OR h.reader <> ''))))
    AND (CAST(@state AS TEXT) = '' OR CAST(@state AS TEXT) = 'running' AND t.ending = ''
    OR CAST(@state AS TEXT) = 'failed'
    AND t.ending IN ('failed', 'stuck', 'lost', 'shutdown', 'step_limit', 'budget_hit'))
ORDER BY c.updated_at DESC, c.id DESC
LIMIT @page_size;

-- name: RecentThreads :many
SELECT surface, workspace, channel, thread FROM conversations WHERE app = $1 AND parent = ''
ORDER BY updated_at DESC LIMIT $2;

-- name: BusyConversations :many
SELECT i.conversation_id FROM inputs i WHERE i.state IN ('new', 'waiting')
UNION
SELECT t.conversation_id FROM turns t WHERE t.ending = ''
UNION
SELECT c.id FROM conversations c WHERE c.state <> 'asleep' AND c.state = 'warm'
UNION
SELECT h.conversation_id FROM children h WHERE h.state IN ('waiting', 'working') AND h.conversation_id <> ''
UNION
SELECT r.conversation_id FROM rounds r WHERE r.state IN ('asked', 'running') AND (r.state = 'asked' OR NOT EXISTS (
    SELECT 1 FROM children w WHERE w.turn_id = r.turn_id AND w.state IN ('waiting', 'working')));

-- name: UnsavedConversations :many
-- They come in any order, so that some which cannot be saved do not hold up the rest.
SELECT id FROM conversations WHERE state <> 'asleep' AND state = 'unsaved' AND node IN ('', $1)
ORDER BY RANDOM() LIMIT $2;

-- name: IdleConversations :many
-- Children go with their parent, once all are idle.
SELECT c.id FROM conversations c WHERE c.state <> 'warm' AND c.updated_at < $1 AND c.parent = '' AND NOT EXISTS (
    SELECT 1 FROM conversations k WHERE k.parent = c.id AND (k.state = 'warm' OR k.updated_at >= $1))
    AND NOT EXISTS (SELECT 1 FROM reminders r WHERE r.conversation_id = c.id AND r.due_at > 0)
LIMIT $2;

-- name: SetState :exec
UPDATE conversations SET state = $2 WHERE id = $1 AND state <> $2;

-- name: ClearLost :exec
UPDATE conversations SET lost_seq = 0 WHERE id = $1;

-- name: SetBudget :exec
UPDATE conversations SET budget = $2 WHERE id = $1;

-- name: DeleteConversation :exec
DELETE FROM conversations WHERE id = $1;

-- name: raiseEpoch :one
-- It finds no row while another node that is alive has the conversation.
UPDATE conversations SET epoch = epoch + 1, node = $2
WHERE conversations.id = $1 AND NOT EXISTS (SELECT 1 FROM nodes n WHERE n.id = conversations.node AND n.id <> $2)
RETURNING *;

-- name: SetAsleep :exec
UPDATE conversations SET state = 'asleep', node = '' WHERE id = $1;

-- name: touchConversation :execrows
UPDATE conversations SET updated_at = $3 WHERE id = $1 AND epoch = $2;

-- name: lockAtEpoch :execrows
UPDATE conversations SET epoch = epoch WHERE id = $1 AND epoch = $2;

-- name: SetMemory :exec
UPDATE conversations SET runtime = $2, memory = $3 WHERE id = $1;

-- name: SetRead :exec
UPDATE conversations SET read_at = $2 WHERE id = $1;

-- name: Tell :execrows
-- It changes no row if the thread has been told before.
INSERT INTO told (conversation_id, topic) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: addEvent :one
INSERT INTO events (conversation_id, seq, turn_id, kind, body, created_at, reader)
VALUES ($1, (SELECT COALESCE(MAX(e.seq), 0) + 1 FROM events e WHERE e.conversation_id = $1), $2, $3, $4, $5,
    COALESCE((SELECT t.reader FROM turns t WHERE t.id = $2
    AND $3 NOT IN ('turn_started', 'message', 'held', 'turn_ended')), ''))
RETURNING seq;

-- name: listEvents :many
-- private is 1 for an event that stays its reader's for good: it is of no turn, or its turn is private, or was released
-- without it.
SELECT e.*, CAST(CASE WHEN e.reader <> '' AND NOT EXISTS (SELECT 1 FROM turns t WHERE t.id = e.turn_id
    AND NOT t.private AND t.reader <> '') THEN 1 ELSE 0 END AS BIGINT) AS private
FROM events e WHERE e.conversation_id = $1 AND e.seq > $2 ORDER BY e.seq LIMIT $3;

-- name: setEventsReader :exec
UPDATE events SET reader = @reader
WHERE events.conversation_id = @conversation_id AND events.turn_id = @turn_id
    AND seq >= (SELECT t.first_seq FROM turns t WHERE t.id = @turn_id)
    AND kind NOT IN ('turn_started', 'message', 'held', 'turn_ended');

-- name: releaseEvents :exec
-- What the speaker was asked stays theirs. So does the progress from then on, which carries the answer, and so do the
-- calls of a turn that has asked anything: a call's arguments are logged before the ask that is about them.
UPDATE events SET reader = ''
WHERE events.conversation_id = @conversation_id AND events.turn_id = @turn_id
    AND seq >= (SELECT t.first_seq FROM turns t WHERE t.id = @turn_id)
    AND NOT (kind IN ('tool_started', 'tool_ended') AND EXISTS (
        SELECT 1 FROM asks a WHERE a.conversation_id = @conversation_id AND a.turn_id = @turn_id))
    AND NOT (kind IN ('asked', 'decided', 'tool_started', 'tool_ended', 'todos', 'remark') AND seq >= COALESCE((
        SELECT MIN(q.seq) FROM events q
        WHERE q.conversation_id = @conversation_id AND q.turn_id = @turn_id AND q.kind = 'asked'
    ), seq + 1));

-- name: Interludes :many
-- What has been answered in private, or shared, since an event.
SELECT kind, body FROM events
WHERE events.conversation_id = $1 AND seq > $2
    AND (kind = 'shared' OR kind = 'message' AND EXISTS (SELECT 1 FROM turns t WHERE t.id = events.turn_id
    AND t.private))
ORDER BY seq DESC LIMIT 10;

-- name: LastSeq :one
SELECT CAST(COALESCE(MAX(seq), 0) AS BIGINT) FROM events WHERE conversation_id = $1;

-- name: SetModel :exec
UPDATE conversations SET model = $2 WHERE id = $1;

-- name: SetStatusline :exec
UPDATE conversations SET statusline = $2 WHERE id = $1;

-- name: SetFollow :exec
UPDATE conversations SET follow = $2 WHERE id = $1;

-- name: Forget :exec
UPDATE conversations SET memory = '', fresh_seq = $2, fresh_at = $3, read_at = $3 WHERE id = $1;

-- name: Answerers :many
-- The agents that have had a turn in a thread, the one that answered last first. One that is answering counts as last.
SELECT c.agent FROM conversations c JOIN turns t ON t.conversation_id = c.id
WHERE c.surface = $1 AND c.workspace = $2 AND c.channel = $3 AND c.thread = $4
GROUP BY c.agent ORDER BY MAX(CASE WHEN t.ending = '' THEN 1 ELSE 0 END) DESC, MAX(t.ended_at) DESC, c.agent;

-- name: lastEventOf :one
SELECT body FROM events WHERE conversation_id = $1 AND kind = $2 AND reader = '' ORDER BY seq DESC LIMIT 1;

-- name: AnyConversation :one
SELECT EXISTS (SELECT 1 FROM conversations);
