-- name: AddRememberedApproval :exec
INSERT INTO remembered_approvals (id, conversation_id, cover, approver, identity, created_at)
VALUES ($1, $2, $3, $4, $5, $6);

-- name: OwnRememberedApprovals :many
-- Those that were given in the conversation itself.
SELECT * FROM remembered_approvals WHERE conversation_id = $1 ORDER BY created_at, id;

-- name: CountRememberedUse :execrows
-- It changes no row once the approval has been revoked.
UPDATE remembered_approvals SET uses = uses + 1, used_at = $2 WHERE id = $1;

-- name: DeleteRememberedApproval :execrows
DELETE FROM remembered_approvals WHERE id = $1;

-- name: DeleteRememberedApprovalsBy :exec
DELETE FROM remembered_approvals WHERE approver = $1;

-- name: HostOffers :many
-- Newest first. In JSON a quote inside a text is escaped, so no argument can pass for the sort.
SELECT * FROM asks WHERE conversation_id = $1 AND asked LIKE '%"sort":"host"%' ORDER BY created_at DESC LIMIT 200;
