-- name: addAudit :exec
INSERT INTO audit (id, actor, action, subject, detail, created_at) VALUES ($1, $2, $3, $4, $5, $6);

-- name: ListAudit :many
-- An empty kind, who or words matches every entry. REPLACE finds a part of a text alike on both databases.
SELECT * FROM audit WHERE id < @before
    AND (CAST(@kind AS TEXT) = '' OR action = CAST(@kind AS TEXT))
    AND (CAST(@who AS TEXT) = '' OR REPLACE(LOWER(actor), LOWER(CAST(@who AS TEXT)), '') <> LOWER(actor))
    AND (CAST(@words AS TEXT) = ''
    OR REPLACE(LOWER(subject || ' ' || detail), LOWER(CAST(@words AS TEXT)), '') <> LOWER(subject || ' ' || detail))
ORDER BY id DESC LIMIT @page_size;

-- name: lastAudited :one
SELECT detail FROM audit WHERE action = $1 AND subject = $2 ORDER BY id DESC LIMIT 1;

-- name: AuditActions :many
SELECT DISTINCT action FROM audit ORDER BY action;
