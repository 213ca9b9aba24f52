-- name: rewindSchedules :exec
UPDATE schedules SET fired_at = @now WHERE fired_at > @horizon;

-- name: rewindInstalls :exec
-- The real time is unknown, so the app catches up nothing from before now.
UPDATE apps SET installed_at = @now WHERE installed_at > @horizon;

-- name: rewindListening :exec
-- The real time is unknown, so the app catches up all that is recent enough to be answered.
UPDATE apps SET last_heard_at = @since WHERE last_heard_at > @horizon;

-- name: dropFutureRefusals :exec
DELETE FROM refusals WHERE told_at > $1;

-- name: dropFutureOccurrences :exec
DELETE FROM occurred WHERE expires_at > $1;
