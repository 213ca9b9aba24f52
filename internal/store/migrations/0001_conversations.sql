-- +goose Up

-- Who each app is on its surface, and how far it has heard.
CREATE TABLE apps (
    id            TEXT PRIMARY KEY,
    surface       TEXT NOT NULL,
    workspace     TEXT NOT NULL,
    person        TEXT NOT NULL,
    installed_at  BIGINT NOT NULL,
    last_heard_at BIGINT NOT NULL
);

-- Every message that an app received. The key stops duplicates; an empty reason is work to do.
CREATE TABLE messages (
    app         TEXT NOT NULL,
    channel     TEXT NOT NULL,
    message_id  TEXT NOT NULL,
    agent       TEXT NOT NULL,
    lane        TEXT NOT NULL,
    message     TEXT NOT NULL,
    reason      TEXT NOT NULL DEFAULT '',
    -- Set on a post that the agent was not given, and may read as context.
    unseen      BOOLEAN NOT NULL DEFAULT FALSE,
    sent_at     BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    PRIMARY KEY (message_id, channel, app)
);
CREATE INDEX messages_by_lane ON messages (lane, sent_at);
CREATE INDEX messages_undecided ON messages (lane, sent_at) WHERE reason = '';
CREATE INDEX messages_by_age ON messages (received_at);

-- Threads whose root addressed one app's agent and no other.
CREATE TABLE claimed_threads (
    lane TEXT PRIMARY KEY
);

-- When a person was last told that an agent does not serve them.
CREATE TABLE refusals (
    app     TEXT NOT NULL,
    person  TEXT NOT NULL,
    told_at BIGINT NOT NULL,
    PRIMARY KEY (app, person)
);

CREATE TABLE conversations (
    id         TEXT PRIMARY KEY,
    surface    TEXT NOT NULL,
    workspace  TEXT NOT NULL,
    channel    TEXT NOT NULL,
    thread     TEXT NOT NULL,
    agent      TEXT NOT NULL,
    app        TEXT NOT NULL,
    place      TEXT NOT NULL,
    private    BOOLEAN NOT NULL,
    -- Raised by each new owner, and checked by each write.
    epoch      BIGINT NOT NULL DEFAULT 0,
    -- Which runtime holds the memory, and its name for it.
    runtime    TEXT NOT NULL DEFAULT '',
    memory     TEXT NOT NULL DEFAULT '',
    -- The agent has read the thread up to here.
    read_at    BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (surface, workspace, channel, thread, agent)
);
CREATE INDEX conversations_by_age ON conversations (created_at, id);

-- A conversation's inbox.
CREATE TABLE inputs (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    message_id      TEXT NOT NULL,
    kind            TEXT NOT NULL,
    state           TEXT NOT NULL DEFAULT 'new',
    message         TEXT NOT NULL,
    reason          TEXT NOT NULL,
    turn_id         TEXT NOT NULL DEFAULT '',
    sent_at         BIGINT NOT NULL,
    UNIQUE (message_id, conversation_id)
);
CREATE INDEX inputs_by_conversation ON inputs (conversation_id, sent_at);
CREATE INDEX inputs_open ON inputs (conversation_id, sent_at) WHERE state IN ('new', 'waiting');

CREATE TABLE turns (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    first_seq       BIGINT NOT NULL,
    speaker         TEXT NOT NULL,
    reached_model   BOOLEAN NOT NULL DEFAULT FALSE,
    ending          TEXT NOT NULL DEFAULT '',
    started_at      BIGINT NOT NULL
);
CREATE INDEX turns_in_order ON turns (conversation_id, first_seq);
CREATE UNIQUE INDEX turns_one_running ON turns (conversation_id) WHERE ending = '';

CREATE TABLE events (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    seq             BIGINT NOT NULL,
    turn_id         TEXT NOT NULL,
    kind            TEXT NOT NULL,
    body            TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, seq)
);

-- Hosts that a conversation's thread has been told were refused.
CREATE TABLE refused_hosts (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    host            TEXT NOT NULL,
    PRIMARY KEY (conversation_id, host)
);

-- What is owed to a surface: a turn's answer, or a line by Parley.
CREATE TABLE deliveries (
    id         TEXT PRIMARY KEY,
    lane       TEXT NOT NULL,
    app        TEXT NOT NULL,
    kind       TEXT NOT NULL,
    -- The message that this answers, without its text.
    message    TEXT NOT NULL,
    turn_id    TEXT NOT NULL,
    remark     TEXT NOT NULL,
    done       BOOLEAN NOT NULL DEFAULT FALSE,
    -- Why the surface refused it for good, if it did.
    failure    TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL
);
CREATE INDEX deliveries_owed ON deliveries (lane, created_at) WHERE NOT done;
CREATE INDEX deliveries_by_turn ON deliveries (turn_id);

-- The messages that a delivery has put on screen.
CREATE TABLE posts (
    delivery_id TEXT NOT NULL REFERENCES deliveries (id) ON DELETE CASCADE,
    part        BIGINT NOT NULL,
    message_id  TEXT NOT NULL,
    PRIMARY KEY (delivery_id, part)
);
