-- name: ListApps :many
SELECT * FROM apps ORDER BY id;

-- name: GetApp :one
SELECT * FROM apps WHERE id = $1;

-- name: IdentifyApp :exec
-- An app that has become someone else starts afresh, with nothing to catch up.
INSERT INTO apps (id, surface, workspace, person, installed_at, last_heard_at)
VALUES (@id, @surface, @workspace, @person, @now, @now)
ON CONFLICT (id) DO UPDATE
SET workspace = excluded.workspace, person = excluded.person,
    installed_at = excluded.installed_at, last_heard_at = excluded.last_heard_at
WHERE apps.workspace <> excluded.workspace OR apps.person <> excluded.person;

-- name: SetHeard :exec
UPDATE apps SET last_heard_at = $2 WHERE id = $1;
