-- name: SetEffort :exec
UPDATE conversations SET effort = $2 WHERE id = $1;
