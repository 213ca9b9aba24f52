-- +goose Up

-- What has become of the repositories that were added to a conversation. A repository's newest row counts. Rows are
-- never changed, so that leaving out those of an undone or a private turn gives the list as it was before that turn.
CREATE TABLE repo_changes (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    position        BIGINT NOT NULL,
    -- Empty for a change that a command or the API made.
    turn_id         TEXT NOT NULL,
    url             TEXT NOT NULL,
    -- Empty for the pattern's branch.
    branch          TEXT NOT NULL,
    -- Empty until a turn has chosen the folder.
    dir             TEXT NOT NULL,
    state           TEXT NOT NULL,
    created_at      BIGINT NOT NULL
);

CREATE INDEX repo_changes_by_conversation ON repo_changes (conversation_id, position);

-- The repository that an agent's threads in a channel get.
CREATE TABLE channel_repos (
    surface TEXT NOT NULL,
    channel TEXT NOT NULL,
    agent   TEXT NOT NULL,
    url     TEXT NOT NULL,
    branch  TEXT NOT NULL,
    PRIMARY KEY (surface, channel, agent)
);
