-- +goose Up

-- The channels that their surface has given another id. The configuration and running turns may still have the old one.
CREATE TABLE moved_channels (
    surface TEXT NOT NULL,
    old_id  TEXT NOT NULL,
    new_id  TEXT NOT NULL,
    PRIMARY KEY (surface, old_id)
);
