-- name: skipCatchUp :exec
UPDATE apps SET installed_at = $1, last_heard_at = $1;

-- name: skipTicks :exec
UPDATE schedules SET fired_at = $1;

-- name: dropFirings :exec
DELETE FROM firings;

-- name: dropUndecided :execrows
UPDATE messages SET reason = 'too_old' WHERE reason = '';

-- name: dropInputs :many
UPDATE inputs SET state = 'declined' WHERE state IN ('new', 'waiting') AND kind <> 'erase'
RETURNING *;

-- name: dropTurns :execrows
UPDATE turns SET reached_model = TRUE WHERE ending = '';

-- name: dropDeliveries :exec
UPDATE deliveries SET done = TRUE, buttons = '', remark = '' WHERE NOT done;

-- name: dropWorkingCopies :exec
UPDATE conversations SET node = '', state = 'asleep' WHERE state <> 'asleep';
