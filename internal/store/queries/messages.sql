-- name: AddMessage :execrows
INSERT INTO messages (app, channel, message_id, agent, lane, message, sent_at, received_at, kind, post, origin)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT DO NOTHING;

-- name: UndecidedLanes :many
SELECT DISTINCT lane FROM messages WHERE reason = '';

-- name: NextUndecided :one
SELECT * FROM messages WHERE lane = $1 AND reason = '' ORDER BY sent_at, received_at LIMIT 1;

-- name: DecideMessage :exec
UPDATE messages SET reason = $4, unseen = $5, message = $6, bot = $7
WHERE app = $1 AND channel = $2 AND message_id = $3;

-- name: ReopenReplies :exec
-- Replies that overtook their root are routed again.
UPDATE messages SET reason = '', unseen = FALSE
WHERE lane = $1 AND reason = 'not_own_thread' AND message <> '';

-- name: HasUnseen :one
SELECT EXISTS (SELECT 1 FROM messages WHERE lane = $1 AND sent_at > $2 AND unseen);

-- name: LastPostOfBot :one
SELECT origin FROM messages WHERE lane = $1 AND bot = $2 ORDER BY sent_at DESC LIMIT 1;

-- name: FindMessages :many
SELECT * FROM messages WHERE message_id = $1 ORDER BY channel, agent;

-- name: ClearMessageTexts :exec
UPDATE messages SET message = '' WHERE received_at < $1 AND reason <> '' AND message <> '';

-- name: PruneMessages :exec
DELETE FROM messages WHERE received_at < $1 AND reason <> '';

-- name: ClaimThread :exec
INSERT INTO claimed_threads (lane) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: IsClaimed :one
SELECT EXISTS (SELECT 1 FROM claimed_threads WHERE lane = $1);

-- name: NoteRefusal :execrows
-- It changes no row when the person was told after quiet_since.
INSERT INTO refusals (app, person, told_at) VALUES (@app, @person, @now)
ON CONFLICT (app, person) DO UPDATE SET told_at = excluded.told_at
WHERE refusals.told_at <= @quiet_since;

-- name: Pick :one
-- The first choice stands.
INSERT INTO picks (channel, message_id, agent, created_at) VALUES ($1, $2, $3, $4)
ON CONFLICT (channel, message_id) DO UPDATE SET agent = picks.agent RETURNING agent;

-- name: PrunePicks :exec
DELETE FROM picks WHERE created_at < $1;

-- name: Withhold :exec
INSERT INTO withheld (channel, message_id) VALUES ($1, $2) ON CONFLICT DO NOTHING;

-- name: ListWithheld :many
SELECT message_id FROM withheld WHERE channel = $1;

-- name: ClearCopies :exec
-- Other apps may still hold a conversation's messages, in case they become theirs.
UPDATE messages SET message = ''
WHERE reason <> '' AND message_id IN (SELECT i.message_id FROM inputs i WHERE i.conversation_id = $1);

-- name: LaneMessages :many
SELECT * FROM messages WHERE lane = $1 ORDER BY sent_at DESC LIMIT 50;

-- name: GetPick :one
SELECT agent FROM picks WHERE channel = $1 AND message_id = $2;
