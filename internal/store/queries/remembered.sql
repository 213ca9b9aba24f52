-- name: AddRememberedApproval :exec
INSERT INTO remembered_approvals (id, conversation_id, cover, approver, identity, created_at)
VALUES ($1, $2, $3, $4, $5, $6);

-- name: RememberedApprovals :many
-- What has been allowed for a conversation's thread, which a child shares with its parent. Calls, hosts, lists and
-- revocations all go by it.
SELECT r.* FROM conversations c JOIN remembered_approvals r ON r.conversation_id IN (c.id, c.parent)
WHERE c.id = $1 ORDER BY r.created_at, r.id;

-- name: CountRememberedUse :execrows
-- It changes no row once the approval has been revoked.
UPDATE remembered_approvals SET uses = uses + 1, used_at = $2 WHERE id = $1;

-- name: DeleteRememberedApproval :execrows
DELETE FROM remembered_approvals WHERE id = $1;

-- name: DeleteRememberedApprovalsBy :exec
DELETE FROM remembered_approvals WHERE approver = $1;

-- name: HostOffers :many
-- Newest first. In JSON a quote inside a text is escaped, so no argument can pass for the sort.
-- A parent has its children's too.
SELECT a.* FROM conversations c JOIN asks a ON a.conversation_id = c.id
WHERE (c.id = $1 OR c.parent = $1 AND c.parent <> '') AND a.asked LIKE '%"sort":"host"%'
ORDER BY a.created_at DESC LIMIT 200;
