-- +goose Up

-- The channels that a delivery has said are shared with outsiders, on surfaces where a channel cannot be looked up.
CREATE TABLE shared_channels (
    surface   TEXT NOT NULL,
    workspace TEXT NOT NULL,
    channel   TEXT NOT NULL,
    PRIMARY KEY (surface, workspace, channel)
);
