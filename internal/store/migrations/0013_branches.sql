-- +goose Up

-- What a conversation has pushed to a repository, and what it has seen people do there. The agent cannot write it,
-- and !undo leaves it alone, since pushes stay.
CREATE TABLE branch_histories (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    repository      TEXT NOT NULL,
    -- The JSON of a git.History.
    history         TEXT NOT NULL,
    PRIMARY KEY (conversation_id, repository)
);
