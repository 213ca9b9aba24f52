-- +goose Up

-- What !effort has set. Empty for the agent's.
ALTER TABLE conversations ADD COLUMN effort TEXT NOT NULL DEFAULT '';
