-- +goose Up

-- The schedules that people have set. How far each has been followed is in `schedules`, under 'person:' and its id.
CREATE TABLE user_schedules (
    id              TEXT PRIMARY KEY,
    agent           TEXT NOT NULL,
    app             TEXT NOT NULL,
    surface         TEXT NOT NULL,
    channel         TEXT NOT NULL,
    -- Empty if each run begins a thread of its own.
    thread          TEXT NOT NULL,
    place           TEXT NOT NULL,
    private         BOOLEAN NOT NULL,
    -- Where it was set. The schedule outlasts that conversation.
    conversation_id TEXT NOT NULL,
    -- Its author, and their message with the task as its text.
    identity        TEXT NOT NULL,
    message         TEXT NOT NULL,
    -- Set when the author's account is removed.
    disowned        BOOLEAN NOT NULL DEFAULT FALSE,
    cron            TEXT NOT NULL,
    zone            TEXT NOT NULL,
    -- Why it is paused, or empty.
    paused          TEXT NOT NULL DEFAULT '',
    failures        BIGINT NOT NULL DEFAULT 0,
    -- What all its finished runs have cost.
    micros          BIGINT NOT NULL DEFAULT 0,
    created_at      BIGINT NOT NULL
);

-- A schedule's newest runs. One with no outcome is under way, and has not begun until it has a conversation.
CREATE TABLE schedule_runs (
    id              TEXT PRIMARY KEY,
    schedule_id     TEXT NOT NULL REFERENCES user_schedules (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL DEFAULT '',
    -- Who asked for it, unless its time had come.
    asked_by        TEXT NOT NULL,
    outcome         TEXT NOT NULL,
    cause           TEXT NOT NULL,
    micros          BIGINT NOT NULL DEFAULT 0,
    due_at          BIGINT NOT NULL
);
CREATE INDEX schedule_runs_in_order ON schedule_runs (schedule_id, due_at);
CREATE UNIQUE INDEX schedule_runs_one_open ON schedule_runs (schedule_id) WHERE outcome = '';

-- When a conversation is to look again. The row stays afterwards, for its count.
CREATE TABLE reminders (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    -- Empty once it is cancelled.
    id              TEXT NOT NULL,
    -- The turn that set it, its speaker, and its message with the agent's note as the text.
    turn_id         TEXT NOT NULL,
    identity        TEXT NOT NULL,
    message         TEXT NOT NULL,
    -- How many have been set since a person last spoke.
    in_a_row        BIGINT NOT NULL,
    -- 0 once it is cancelled or has come.
    due_at          BIGINT NOT NULL
);
CREATE INDEX reminders_due ON reminders (due_at) WHERE due_at > 0;
