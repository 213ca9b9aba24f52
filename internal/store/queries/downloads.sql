-- name: AddDownload :exec
INSERT INTO downloads (person, ref, sealed, expires_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: GetDownload :one
SELECT sealed FROM downloads WHERE person = $1 AND ref = $2 AND expires_at > $3;

-- name: PruneDownloads :exec
DELETE FROM downloads WHERE expires_at <= $1;

-- name: MessagesWithAddresses :many
-- Format 9 stored a signed address as a file's ref. Its signature is in the query.
SELECT m.app, m.channel, m.message_id, m.message FROM messages m
WHERE m.app IN (SELECT a.id FROM apps a WHERE a.surface IN ('teams', 'discord')) AND m.message LIKE '%"ref":"http%?%';

-- name: ReplaceMessage :exec
UPDATE messages SET message = $4 WHERE app = $1 AND channel = $2 AND message_id = $3 AND message <> '';

-- name: InputsWithAddresses :many
SELECT i.id, i.message FROM conversations c JOIN inputs i ON i.conversation_id = c.id
WHERE c.surface IN ('teams', 'discord') AND i.message LIKE '%"ref":"http%?%';

-- name: ReplaceInputMessage :exec
UPDATE inputs SET message = $2 WHERE id = $1;

-- name: FilesWithAddresses :many
SELECT f.id, f.ref FROM files f JOIN conversations c ON c.id = f.conversation_id
WHERE c.surface IN ('teams', 'discord') AND f.ref LIKE 'http%?%';

-- name: SetFileRef :exec
UPDATE files SET ref = $2 WHERE id = $1;
