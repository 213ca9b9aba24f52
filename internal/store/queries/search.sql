-- name: TurnInputs :many
SELECT * FROM inputs WHERE turn_id = $1 ORDER BY sent_at, id;

-- name: SetUnsearchable :exec
-- The turn is indexed again.
UPDATE turns SET searchable = FALSE WHERE id = $1;
