-- +goose Up

-- A delivery's place among those that its lane still owes. Unlike created_at, it does not depend on the clock.
ALTER TABLE deliveries ADD COLUMN position BIGINT NOT NULL DEFAULT 0;
