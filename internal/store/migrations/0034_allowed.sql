-- +goose Up

-- What operators have allowed for a thread. A row has the id of the ask on which that was done.
CREATE TABLE remembered_approvals (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    cover           TEXT NOT NULL,
    -- Who allowed it: their name, and the identity that they acted with.
    approver        TEXT NOT NULL,
    identity        TEXT NOT NULL,
    uses            BIGINT NOT NULL DEFAULT 0,
    created_at      BIGINT NOT NULL,
    used_at         BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX remembered_approvals_by_conversation ON remembered_approvals (conversation_id, created_at);
