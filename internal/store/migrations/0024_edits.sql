-- +goose Up

-- What a message is, and for an edit, a deletion or another change, the post that it is about.
ALTER TABLE messages ADD COLUMN kind TEXT NOT NULL DEFAULT '';
ALTER TABLE messages ADD COLUMN post TEXT NOT NULL DEFAULT '';
CREATE INDEX messages_by_post ON messages (post) WHERE post <> '';

-- The sender's id, if that is a bot.
ALTER TABLE messages ADD COLUMN bot TEXT NOT NULL DEFAULT '';
CREATE INDEX messages_by_named_bot ON messages (app, bot, received_at) WHERE reason = 'named_bot';

-- An edited input has the message's newest text, and a deleted one has none.
ALTER TABLE inputs ADD COLUMN edited BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE inputs ADD COLUMN deleted_at BIGINT NOT NULL DEFAULT 0;
