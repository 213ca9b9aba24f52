-- +goose Up

-- A room of Parley's own, or the settings of a channel on another surface.
CREATE TABLE rooms (
    id          TEXT PRIMARY KEY,
    surface     TEXT NOT NULL,
    -- Of Parley's own, this is the id again.
    channel     TEXT NOT NULL,
    kind        TEXT NOT NULL,
    -- The room that a fork or a huddle came from, and the one whose privacy and readers it shares.
    parent      TEXT NOT NULL,
    root        TEXT NOT NULL,
    private     BOOLEAN NOT NULL,
    creator     TEXT NOT NULL,
    name        TEXT NOT NULL,
    icon        TEXT NOT NULL,
    description TEXT NOT NULL,
    project     TEXT NOT NULL,
    roster      TEXT NOT NULL,
    reply_mode  TEXT NOT NULL,
    intent      TEXT NOT NULL,
    archived    BOOLEAN NOT NULL DEFAULT FALSE,
    -- Raised by each change to its posts, and by each new post that all its readers see.
    revision    BIGINT NOT NULL DEFAULT 0,
    posted      BIGINT NOT NULL DEFAULT 0,
    created_at  BIGINT NOT NULL,
    UNIQUE (surface, channel)
);
CREATE INDEX rooms_by_root ON rooms (root);

-- Who can read a private room, or a private conversation on another surface.
CREATE TABLE readers (
    place   TEXT NOT NULL,
    account TEXT NOT NULL,
    PRIMARY KEY (place, account)
);

CREATE TABLE marks (
    room_id   TEXT NOT NULL REFERENCES rooms (id) ON DELETE CASCADE,
    account   TEXT NOT NULL,
    favourite BOOLEAN NOT NULL DEFAULT FALSE,
    seen      BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (account, room_id)
);

CREATE TABLE room_posts (
    id         TEXT PRIMARY KEY,
    room_id    TEXT NOT NULL REFERENCES rooms (id) ON DELETE CASCADE,
    -- 'main', or the post that its sub-thread hangs from.
    thread     TEXT NOT NULL,
    once_key   TEXT NOT NULL,
    person     TEXT NOT NULL,
    content    TEXT NOT NULL,
    -- Unless it is empty, only this account sees it.
    audience   TEXT NOT NULL,
    replies    BIGINT NOT NULL DEFAULT 0,
    revision   BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (room_id, once_key)
);
CREATE INDEX room_posts_in_order ON room_posts (room_id, thread, created_at);
CREATE INDEX room_posts_by_revision ON room_posts (room_id, revision);

-- Unless it is 0, the agents of a lower rank have their turn on this message first.
ALTER TABLE inputs ADD COLUMN rank BIGINT NOT NULL DEFAULT 0;

ALTER TABLE turns ADD COLUMN searchable BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX turns_unindexed ON turns (started_at) WHERE NOT searchable;

-- What each app last reported of its connection. An empty problem means that it listens.
CREATE TABLE health (
    app        TEXT PRIMARY KEY,
    problem    TEXT NOT NULL,
    changed_at BIGINT NOT NULL
);

-- The calls, added up. Days count from 1970, in UTC.
CREATE TABLE spend (
    day     BIGINT NOT NULL,
    agent   TEXT NOT NULL,
    speaker TEXT NOT NULL,
    calls   BIGINT NOT NULL,
    tokens  BIGINT NOT NULL,
    micros  BIGINT NOT NULL,
    PRIMARY KEY (day, agent, speaker)
);
INSERT INTO spend (day, agent, speaker, calls, tokens, micros)
SELECT created_at / 86400000000, agent, speaker, COUNT(*), SUM(tokens), SUM(micros) FROM calls GROUP BY 1, 2, 3;
DROP INDEX calls_by_agent;
DROP INDEX calls_by_age;

CREATE INDEX conversations_by_app ON conversations (app, channel, place, private);
