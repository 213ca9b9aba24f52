-- +goose Up

-- The servers that are alive. One whose lease has run out is deleted by another.
CREATE TABLE nodes (
    -- It names a data folder, and term one spell of a server on it.
    id         TEXT PRIMARY KEY,
    term       TEXT NOT NULL,
    -- How many more turns it could run, or -1 while it drains.
    room       BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- What one node at a time may do.
CREATE TABLE holds (
    name TEXT PRIMARY KEY,
    node TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
    term TEXT NOT NULL
);

-- The node that has the conversation's working copy, if one does.
ALTER TABLE conversations ADD COLUMN node TEXT NOT NULL DEFAULT '';
-- The term of the hold on its app when it was added. No earlier holder can have begun it.
ALTER TABLE deliveries ADD COLUMN term TEXT NOT NULL DEFAULT '';
