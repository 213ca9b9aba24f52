-- +goose Up

CREATE TABLE passkeys (
    -- The credential's id, in base64url.
    id         TEXT PRIMARY KEY,
    account    TEXT NOT NULL,
    name       TEXT NOT NULL,
    -- The host for which it was made.
    site       TEXT NOT NULL,
    -- The authenticator's name for the account.
    handle     TEXT NOT NULL,
    -- The public key and its counter, as JSON.
    credential TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    used_at    BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX passkeys_by_account ON passkeys (account);

-- Who sent a message and where, which decides who may ask why it got no answer.
ALTER TABLE messages ADD COLUMN origin TEXT NOT NULL DEFAULT '';

-- The removed account whose spend this was.
ALTER TABLE spend ADD COLUMN former TEXT NOT NULL DEFAULT '';
ALTER TABLE spend ADD COLUMN removed_at BIGINT NOT NULL DEFAULT 0;

-- The audit log has the removals so far. The day of a removal counts as the removed person's.
UPDATE spend SET removed_at = COALESCE((
    SELECT MIN(a.created_at) FROM audit a
    WHERE a.action = 'revocation' AND a.detail = 'account' AND a.created_at / 86400000000 >= spend.day
        AND spend.speaker IN ('api:user:' || a.subject, 'room:user:' || a.subject)
), 0);
UPDATE spend SET former = REPLACE(REPLACE(speaker, 'api:user:', ''), 'room:user:', ''),
    speaker = speaker || '#' || CAST(removed_at AS TEXT)
WHERE removed_at > 0;
