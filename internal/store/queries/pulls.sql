-- name: AddPull :exec
INSERT INTO pulls (id, conversation_id, agent, turn_id, message, repository, url, title, head, due_at, changed_at)
VALUES (@id, @conversation_id, @agent, @turn_id, @message, @repository, @repository, @title, @head, @due_at, @changed_at);

-- name: GetPull :one
SELECT * FROM pulls WHERE id = $1;

-- name: DeletePull :exec
DELETE FROM pulls WHERE id = $1;

-- name: PullsOf :many
SELECT * FROM pulls WHERE conversation_id = $1 ORDER BY id;

-- name: ShownPulls :many
-- Those that the forge has, less any that a held or a private turn has opened.
SELECT * FROM pulls p WHERE p.conversation_id = $1 AND p.number > 0
    AND NOT EXISTS (SELECT 1 FROM turns t WHERE t.id = p.turn_id AND t.reader <> '')
ORDER BY p.id;

-- name: PullsInLane :many
SELECT * FROM pulls WHERE lane = $1 AND lane <> '' ORDER BY id;

-- name: PullsNumbered :many
SELECT id, url FROM pulls WHERE agent = $1 AND number = $2;

-- name: OpenPulls :many
-- The last changed comes first.
SELECT id, url, head, base, tip FROM pulls WHERE agent = $1 AND state = 'open' ORDER BY changed_at DESC;

-- name: RecentPulls :many
SELECT id FROM pulls WHERE agent = $1 AND due_at > 0 ORDER BY changed_at DESC LIMIT $2;

-- name: DuePulls :many
-- A time beyond the horizon was set by a clock that was ahead.
SELECT * FROM pulls WHERE due_at > 0 AND (due_at <= @now OR due_at > @horizon) ORDER BY due_at LIMIT @most;

-- name: SavePull :execrows
-- It changes no row if the tie has changed since it was read.
UPDATE pulls SET url = @url, number = @number, base = @base, tip = @tip, state = @state, lane = @lane,
    progress = @progress, changed_at = @changed_at, revision = revision + 1,
    due_at = CASE WHEN poked_at = 0 THEN @due_at ELSE due_at END
WHERE id = @id AND revision = @revision;

-- name: RevisePull :one
UPDATE pulls SET revision = revision + 1 WHERE id = $1 RETURNING *;

-- name: SetPullProgress :exec
UPDATE pulls SET progress = $2 WHERE id = $1;

-- name: PokePull :execrows
-- It changes no row if a look is about to begin anyway.
UPDATE pulls SET poked_at = @now, due_at = @now WHERE id = @id AND (poked_at < @lost_before OR poked_at > @now);

-- name: BeginPullLook :one
UPDATE pulls SET poked_at = 0 WHERE id = $1 RETURNING *;

-- name: SetPullDue :exec
UPDATE pulls SET due_at = $2 WHERE id = $1;

-- name: HastenPull :exec
UPDATE pulls SET due_at = $2 WHERE id = $1 AND due_at > $2;

-- name: PullComments :many
SELECT message_id, state FROM pull_comments WHERE pull_id = $1;

-- name: GetPullComment :one
SELECT state FROM pull_comments WHERE pull_id = $1 AND message_id = $2;

-- name: SetPullComment :exec
INSERT INTO pull_comments (pull_id, message_id, state) VALUES ($1, $2, $3)
ON CONFLICT (pull_id, message_id) DO UPDATE SET state = excluded.state;

-- name: SetFollowPulls :exec
UPDATE conversations SET follow_pulls = $2 WHERE id = $1 OR parent = $1;

-- name: DeleteInput :exec
DELETE FROM inputs WHERE id = $1;

-- name: LastHeard :one
-- The newest message that a turn took and that Parley did not send by itself.
SELECT message_id FROM inputs
WHERE conversation_id = $1 AND kind = 'message' AND state = 'taken' AND reason <> 'followed_up'
ORDER BY sent_at DESC LIMIT 1;

-- name: OwesMessage :one
-- Whether a message by the agent is still on its way to a thread, which is given by its lane.
SELECT EXISTS (SELECT 1 FROM deliveries WHERE NOT done AND lane = CAST(@thread AS TEXT) || ' message');

-- name: skipPullNews :exec
UPDATE pulls SET restored_at = $1;
