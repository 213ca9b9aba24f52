-- name: SetReminder :exec
INSERT INTO reminders (conversation_id, id, turn_id, identity, message, in_a_row, due_at)
VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (conversation_id) DO UPDATE SET id = excluded.id, turn_id = excluded.turn_id, identity = excluded.identity,
    message = excluded.message, in_a_row = excluded.in_a_row, due_at = excluded.due_at;

-- name: GetReminder :one
SELECT * FROM reminders WHERE conversation_id = $1;

-- name: DueReminders :many
SELECT conversation_id, id FROM reminders WHERE due_at > 0 AND due_at <= $1;

-- name: ClaimReminder :execrows
UPDATE reminders SET due_at = 0, message = '' WHERE conversation_id = $1 AND id = $2 AND due_at > 0;

-- name: CancelReminder :exec
UPDATE reminders SET id = '', due_at = 0, message = '' WHERE conversation_id = $1;

-- name: CancelReminderOfTurn :exec
UPDATE reminders SET id = '', due_at = 0, message = '' WHERE conversation_id = $1 AND turn_id = $2;

-- name: CancelRemindersOf :exec
UPDATE reminders SET id = '', due_at = 0, message = '' WHERE identity = $1;

-- name: dropDueReminders :exec
UPDATE reminders SET id = '', due_at = 0, message = '' WHERE due_at <= $1;

-- name: rewindReminders :exec
UPDATE reminders SET due_at = @now WHERE due_at > @horizon;
