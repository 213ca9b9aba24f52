-- +goose Up

-- A title is worked out by a job, which looks again whenever a conversation that has none was active after titled_at.
ALTER TABLE conversations ADD COLUMN title TEXT NOT NULL DEFAULT '';
-- The words of the title and the place, in order, each after a space.
ALTER TABLE conversations ADD COLUMN title_terms TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD COLUMN titled_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX conversations_untitled ON conversations (updated_at) WHERE title = '' AND titled_at < updated_at;
CREATE INDEX conversations_by_activity ON conversations (updated_at, id);

-- With these a page reads only the tool calls that it draws.
CREATE INDEX events_outline ON events (conversation_id, seq) WHERE kind NOT IN ('tool_started', 'tool_ended', 'remark');
CREATE INDEX events_steps ON events (conversation_id, seq, turn_id, reader, kind)
    WHERE kind IN ('tool_started', 'remark');

-- What these commands said through the API was for their sender alone, but was stored with no reader.
UPDATE events SET reader = 'nobody' WHERE turn_id = '' AND kind = 'reply' AND EXISTS (
    SELECT 1 FROM inputs i
    WHERE i.conversation_id = events.conversation_id AND i.kind = 'reply'
    AND events.body LIKE '{"to":"' || i.message_id || '"%'
    AND (LOWER(i.message) LIKE '%!connect%' OR LOWER(i.message) LIKE '%!disconnect%' OR LOWER(i.message) LIKE '%!link%')
);
