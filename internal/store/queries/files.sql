-- name: AddFile :exec
INSERT INTO files (id, conversation_id, person, ref, name, size, expires_at, reader)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: GetFile :one
SELECT * FROM files WHERE id = $1;

-- name: ListFiles :many
SELECT * FROM files WHERE conversation_id = $1 AND person = $2 AND expires_at > $3 ORDER BY id DESC;

-- name: ExpiredFiles :many
SELECT id FROM files WHERE expires_at <= $1;

-- name: ExpireFile :exec
UPDATE files SET expires_at = $3 WHERE conversation_id = $1 AND ref = $2;

-- name: DeleteFile :exec
DELETE FROM files WHERE id = $1;

-- name: FilesOf :many
SELECT * FROM files WHERE conversation_id = $1;

-- name: SetFileReader :exec
UPDATE files SET reader = $2 WHERE id = $1;

-- name: MoveFile :exec
UPDATE files SET conversation_id = $2, expires_at = $3 WHERE id = $1;
