-- +goose Up

-- What commands have set for one conversation. Empty means the agent's own setting.
ALTER TABLE conversations ADD COLUMN model TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD COLUMN statusline TEXT NOT NULL DEFAULT '';
ALTER TABLE conversations ADD COLUMN follow TEXT NOT NULL DEFAULT '';
-- Since !new, the agent is given no event up to fresh_seq and no post up to fresh_at.
ALTER TABLE conversations ADD COLUMN fresh_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN fresh_at BIGINT NOT NULL DEFAULT 0;

ALTER TABLE turns ADD COLUMN ended_at BIGINT NOT NULL DEFAULT 0;

-- The skill that a message starts, or the words of a reply.
ALTER TABLE inputs ADD COLUMN detail TEXT NOT NULL DEFAULT '';
CREATE INDEX inputs_by_turn ON inputs (turn_id);

ALTER TABLE deliveries ADD COLUMN buttons TEXT NOT NULL DEFAULT '';

-- The one agent that acts on a message which every app receives and none is named in.
CREATE TABLE picks (
    channel    TEXT NOT NULL,
    message_id TEXT NOT NULL,
    agent      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (channel, message_id)
);

-- Posts that held a key, and so never become context.
CREATE TABLE withheld (
    channel    TEXT NOT NULL,
    message_id TEXT NOT NULL,
    PRIMARY KEY (channel, message_id)
);

-- Accounts and chat identities besides those in the configuration.
CREATE TABLE accounts (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL
);
CREATE TABLE identities (
    identity TEXT PRIMARY KEY,
    account  TEXT NOT NULL
);

-- What a secret token stands for, until it expires: a link, a session, a button. Only its hash is kept.
CREATE TABLE tickets (
    hash       TEXT PRIMARY KEY,
    kind       TEXT NOT NULL,
    holder     TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX tickets_by_holder ON tickets (holder, kind);

-- People's own logins, sealed to the identity that connected them.
CREATE TABLE logins (
    identity   TEXT NOT NULL,
    provider   TEXT NOT NULL,
    kind       TEXT NOT NULL,
    sealed     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (identity, provider, kind)
);

-- What a provider last said of a login, shared or personal.
CREATE TABLE payers (
    id         TEXT PRIMARY KEY,
    broken     BOOLEAN NOT NULL,
    allowances TEXT NOT NULL
);

-- Every model call, for budgets and spend.
CREATE TABLE calls (
    conversation_id TEXT NOT NULL,
    turn_id         TEXT NOT NULL,
    agent           TEXT NOT NULL,
    speaker         TEXT NOT NULL,
    payer           TEXT NOT NULL,
    tokens          BIGINT NOT NULL,
    micros          BIGINT NOT NULL,
    created_at      BIGINT NOT NULL
);
CREATE INDEX calls_by_conversation ON calls (conversation_id, micros);
CREATE INDEX calls_by_agent ON calls (agent, created_at, speaker, micros);

-- Attachments on disk: a person's, or with no person the agent's own.
CREATE TABLE files (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL,
    person          TEXT NOT NULL,
    ref             TEXT NOT NULL,
    name            TEXT NOT NULL,
    size            BIGINT NOT NULL,
    expires_at      BIGINT NOT NULL
);
CREATE INDEX files_by_person ON files (conversation_id, person, id);
