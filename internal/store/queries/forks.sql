-- A copy's id is its original's with a suffix, so that references can follow.

-- name: ForkPosts :exec
INSERT INTO room_posts (id, room_id, thread, once_key, person, content, audience, replies, revision, created_at,
    disowned)
SELECT p.id || CAST(@suffix AS TEXT), CAST(@fork AS TEXT),
       CASE WHEN p.thread = 'main' THEN p.thread ELSE p.thread || CAST(@suffix AS TEXT) END,
       p.once_key, p.person, p.content, '',
       (SELECT COUNT(*) FROM room_posts r
        WHERE r.room_id = p.room_id AND r.thread = p.id AND r.audience = '' AND r.created_at <= @until
            AND r.content <> '{"deleted":true}'),
       0, p.created_at, p.disowned
FROM room_posts p WHERE p.room_id = @room_id AND p.audience = '' AND p.created_at <= @until;

-- name: ForkConversation :exec
INSERT INTO conversations (
    id, surface, workspace, channel, thread, agent, app, place, private, model, effort, statusline, follow, follow_pulls,
    read_at, created_at, updated_at)
SELECT CAST(@copy AS TEXT), c.surface, c.workspace, r.id, c.thread, c.agent, c.app, '#' || r.name, r.private,
       c.model, c.effort, c.statusline, c.follow, c.follow_pulls, 0, r.created_at, r.created_at
FROM conversations c, rooms r WHERE c.id = @original AND r.id = @fork;

-- name: TurnsUntil :many
-- The turns before the first one that follows a post, newest first. A turn's messages have the times of their posts,
-- which never go back as the clock can. Only a turn whose messages were queued is placed by its start.
SELECT t.* FROM turns t WHERE t.conversation_id = $1 AND t.first_seq < COALESCE((
    SELECT MIN(later.first_seq) FROM turns later
    WHERE later.conversation_id = $1 AND (later.started_at > $2 OR later.id IN (
        SELECT i.turn_id FROM inputs i WHERE i.conversation_id = $1 GROUP BY i.turn_id HAVING MIN(i.sent_at) >= $2))
), t.first_seq + 1)
ORDER BY t.first_seq DESC;

-- name: ForkTurns :exec
INSERT INTO turns (
    id, conversation_id, first_seq, speaker, reached_model, ending, started_at, ended_at, undone, reader, private,
    searchable, notes, inside_notes)
SELECT t.id || CAST(@suffix AS TEXT), CAST(@copy AS TEXT), t.first_seq, t.speaker, t.reached_model, t.ending,
       t.started_at, t.ended_at, t.undone, t.reader, t.private, TRUE, t.notes, t.inside_notes
FROM turns t WHERE t.conversation_id = @original AND t.first_seq <= @last_turn;

-- name: ForkEvents :exec
-- The events up to the end of the last turn, and then Parley's own lines up to the post, but nothing of a later turn.
INSERT INTO events (conversation_id, seq, turn_id, kind, body, created_at, reader)
SELECT CAST(@copy AS TEXT), e.seq, CASE WHEN e.turn_id = '' THEN '' ELSE e.turn_id || CAST(@suffix AS TEXT) END,
       e.kind, e.body, e.created_at, e.reader
FROM events e WHERE e.conversation_id = @original
    AND e.seq < COALESCE(
        (SELECT MIN(t.first_seq) FROM turns t WHERE t.conversation_id = @original AND t.first_seq > @last_turn),
        e.seq + 1)
    AND (e.created_at <= @until OR e.seq <= (
        SELECT MIN(z.seq) FROM events z
        WHERE z.conversation_id = @original AND z.seq >= @last_turn AND z.kind = 'turn_ended'));

-- name: ForkInputs :exec
INSERT INTO inputs (id, conversation_id, message_id, kind, state, message, reason, turn_id, sent_at, edited, deleted_at)
SELECT i.id || CAST(@suffix AS TEXT), CAST(@copy AS TEXT), i.message_id || CAST(@suffix AS TEXT), i.kind, i.state,
       i.message, i.reason, COALESCE(t.id, ''), i.sent_at, i.edited, i.deleted_at
FROM inputs i LEFT JOIN turns t ON t.id = i.turn_id || CAST(@suffix AS TEXT)
WHERE i.conversation_id = @original AND i.state = 'taken'
    AND (t.id IS NOT NULL OR i.kind = 'forget' AND i.sent_at <= @until);

-- name: ForkFreshStart :exec
-- The copy forgets what came before the last !new that it has.
UPDATE conversations SET fresh_at = n.sent_at, fresh_seq = COALESCE(
    (SELECT MIN(t.first_seq) - 1 FROM turns t JOIN inputs i ON i.turn_id = t.id
     WHERE t.conversation_id = $1 AND i.sent_at > n.sent_at),
    (SELECT MAX(e.seq) FROM events e WHERE e.conversation_id = $1))
FROM (SELECT f.sent_at FROM inputs f WHERE f.conversation_id = $1 AND f.kind = 'forget'
      ORDER BY f.sent_at DESC LIMIT 1) n
WHERE conversations.id = $1;

-- name: ForkClaims :exec
INSERT INTO claimed_threads (lane)
SELECT REPLACE(c.lane, ' ' || CAST(@parent AS TEXT), ' ' || CAST(@fork AS TEXT)) || CAST(@suffix AS TEXT)
FROM claimed_threads c WHERE c.lane LIKE '% ' || CAST(@parent AS TEXT) || ' %';

-- name: UnsettledPosts :many
SELECT * FROM room_posts WHERE room_id = $1 AND (content LIKE '%"live":true%' OR content LIKE '%"buttons":%');
