-- +goose Up

-- What has set a trigger off, and so does not again until then.
CREATE TABLE occurred (
    id         TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);
