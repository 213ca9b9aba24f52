-- name: AddUserSchedule :exec
INSERT INTO user_schedules (id, agent, app, surface, channel, thread, place, private, conversation_id, identity, message,
    cron, zone, created_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14);

-- name: GetUserSchedule :one
SELECT * FROM user_schedules WHERE id = $1;

-- name: LockUserSchedule :one
UPDATE user_schedules SET id = id WHERE id = $1 RETURNING *;

-- name: ListUserSchedules :many
SELECT * FROM user_schedules ORDER BY created_at, id;

-- name: ActiveSchedules :many
SELECT u.id, u.cron, u.zone, s.fired_at FROM user_schedules u JOIN schedules s ON s.id = 'person:' || u.id
WHERE u.paused = '';

-- name: SchedulesSetIn :many
SELECT id FROM user_schedules WHERE conversation_id = $1 ORDER BY id;

-- name: AwaitsTime :one
-- Whether any schedule, run or reminder needs the clock.
SELECT EXISTS (
    SELECT 1 FROM user_schedules WHERE paused = ''
    UNION ALL SELECT 1 FROM schedule_runs WHERE outcome = ''
    UNION ALL SELECT 1 FROM reminders WHERE due_at > 0
);

-- name: PauseSchedule :execrows
UPDATE user_schedules SET paused = $2 WHERE id = $1 AND paused = '';

-- name: ResumeSchedule :exec
UPDATE user_schedules SET paused = '', failures = 0, disowned = FALSE WHERE id = $1;

-- name: SetSchedulePlace :exec
UPDATE user_schedules SET place = $2, private = $3 WHERE id = $1;

-- name: TallyRun :exec
UPDATE user_schedules SET failures = $2, micros = micros + $3 WHERE id = $1;

-- name: DeleteUserSchedule :exec
DELETE FROM user_schedules WHERE id = $1;

-- name: DeleteSchedule :exec
DELETE FROM schedules WHERE id = $1;

-- name: DisownSchedules :exec
-- suffix is added to the author, and so frees an identity that goes with the account's name.
UPDATE user_schedules SET disowned = TRUE, identity = identity || CAST(@suffix AS TEXT) WHERE identity = @identity;

-- name: moveSchedules :exec
UPDATE user_schedules SET channel = @new_id WHERE surface = @surface AND channel = @old_id;

-- name: AddScheduleRun :exec
INSERT INTO schedule_runs (id, schedule_id, asked_by, outcome, cause, due_at) VALUES ($1, $2, $3, $4, $5, $6);

-- name: GetScheduleRun :one
SELECT * FROM schedule_runs WHERE id = $1;

-- name: OpenScheduleRuns :many
SELECT * FROM schedule_runs WHERE outcome = '';

-- name: OpenRunOf :one
SELECT * FROM schedule_runs WHERE schedule_id = $1 AND outcome = '';

-- name: ScheduleRuns :many
SELECT * FROM schedule_runs WHERE schedule_id = $1 ORDER BY due_at DESC, id DESC LIMIT $2;

-- name: SetRunBegun :exec
UPDATE schedule_runs SET conversation_id = $2 WHERE id = $1;

-- name: CloseScheduleRun :execrows
UPDATE schedule_runs SET outcome = $2, cause = $3, micros = $4 WHERE id = $1 AND outcome = '';

-- name: PruneScheduleRuns :exec
DELETE FROM schedule_runs WHERE schedule_runs.schedule_id = $1 AND schedule_runs.outcome <> '' AND schedule_runs.id NOT IN (
    SELECT r.id FROM schedule_runs r WHERE r.schedule_id = $1 ORDER BY r.due_at DESC, r.id DESC LIMIT $2
);

-- name: dropScheduleRuns :exec
UPDATE schedule_runs SET outcome = 'skipped', cause = 'a backup was restored' WHERE outcome = '';

-- name: RunSpend :one
-- What the turns for one message have cost.
SELECT CAST(COALESCE(SUM(micros), 0) AS BIGINT) FROM calls WHERE conversation_id = $1 AND turn_id = $2;

-- name: EndOneShot :exec
UPDATE conversations SET once = FALSE WHERE id = $1;

-- name: RunsBeside :many
-- The newest answered turns of the runs that were posted in a thread, and have conversations of their own.
SELECT t.id, t.conversation_id, t.first_seq FROM conversations c JOIN turns t ON t.conversation_id = c.id
WHERE c.surface = @surface AND c.workspace = @workspace AND c.channel = @channel AND c.agent = @agent AND c.once
    AND SUBSTR(c.thread, 1, LENGTH(CAST(@prefix AS TEXT))) = CAST(@prefix AS TEXT)
    AND t.ending = 'answered' AND NOT t.private AND t.ended_at > @since
ORDER BY t.ended_at DESC LIMIT 3;

-- name: OpenOffers :many
SELECT asked FROM asks WHERE conversation_id = $1 AND speaker = $2 AND logged AND outcome = '' AND deadline_at > $3
ORDER BY created_at DESC;
