-- +goose Up

-- A trigger's run that has no place, and whose event came from a private source.
CREATE TABLE private_runs (
    conversation_id TEXT PRIMARY KEY REFERENCES conversations (id) ON DELETE CASCADE,
    -- The place in readers whose grants cover all of the source's runs.
    source          TEXT NOT NULL,
    -- The person who caused the event, if there is one.
    identity        TEXT NOT NULL
);
CREATE INDEX private_runs_by_source ON private_runs (source);

-- Earlier formats do not say where a run's event came from, and unknown means private. A schedule's run has no event.
INSERT INTO private_runs (conversation_id, source, identity)
SELECT c.id, 'runs:earlier', '' FROM conversations c
WHERE c.surface = 'api' AND c.once
    AND EXISTS (SELECT 1 FROM inputs i WHERE i.conversation_id = c.id AND i.message LIKE '%"about":%');
UPDATE conversations SET private = TRUE WHERE id IN (SELECT r.conversation_id FROM private_runs r);

-- Earlier formats store a Teams channel of unknown type like a standard one.
UPDATE conversations SET private = TRUE WHERE surface = 'teams';

-- What a held turn asked its speaker, and what followed from it, is theirs. A fork's turn has the original's id with a suffix.
UPDATE events
SET reader = (SELECT MIN(a.speaker) FROM asks a WHERE a.private AND a.turn_id = SUBSTR(events.turn_id, 1, 36))
WHERE reader = '' AND kind IN ('asked', 'decided', 'tool_started', 'tool_ended')
    AND SUBSTR(turn_id, 1, 36) IN (SELECT a.turn_id FROM asks a WHERE a.private)
    AND seq >= (SELECT MIN(q.seq) FROM events q
        WHERE q.conversation_id = events.conversation_id AND q.turn_id = events.turn_id AND q.kind = 'asked');

-- Addresses from which anyone could download an attachment, each sealed to its sender. No backup has them.
CREATE TABLE downloads (
    person     TEXT NOT NULL,
    ref        TEXT NOT NULL,
    sealed     TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (person, ref)
);
