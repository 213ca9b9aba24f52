-- +goose Up

-- A private turn is a held turn that has used a personal connection. "Sealed" is kept for what is encrypted.
ALTER TABLE turns RENAME COLUMN sealed TO private;
