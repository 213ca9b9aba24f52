-- name: addRepoChange :exec
INSERT INTO repo_changes (id, conversation_id, position, turn_id, url, branch, dir, state, created_at)
VALUES (@id, @conversation_id,
        (SELECT COALESCE(MAX(c.position), 0) + 1 FROM repo_changes c WHERE c.conversation_id = @conversation_id),
        @turn_id, @url, @branch, @dir, @state, @created_at);

-- name: RepoChanges :many
-- The changes that the thread may know of, oldest first. A held turn has a reader, and a private turn keeps it.
SELECT c.url, c.branch, c.dir, c.state FROM repo_changes c
WHERE c.conversation_id = $1
    AND NOT EXISTS (SELECT 1 FROM turns t WHERE t.id = c.turn_id AND (t.undone OR t.reader <> ''))
ORDER BY c.position, c.id;

-- name: ForkRepoChanges :exec
-- The changes of the turns that the copy has, and those that commands made up to the post.
INSERT INTO repo_changes (id, conversation_id, position, turn_id, url, branch, dir, state, created_at)
SELECT c.id || CAST(@suffix AS TEXT), CAST(@copy AS TEXT), c.position, COALESCE(t.id, ''), c.url, c.branch, c.dir,
       c.state, c.created_at
FROM repo_changes c LEFT JOIN turns t ON t.id = c.turn_id || CAST(@suffix AS TEXT)
WHERE c.conversation_id = @original AND (t.id IS NOT NULL OR c.turn_id = '' AND c.created_at <= @until);

-- name: FetchedRepos :many
SELECT repository FROM branch_histories WHERE conversation_id = $1;

-- name: GetChannelRepo :one
SELECT url, branch FROM channel_repos WHERE surface = $1 AND channel = $2 AND agent = $3;

-- name: SetChannelRepo :exec
INSERT INTO channel_repos (surface, channel, agent, url, branch) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (surface, channel, agent) DO UPDATE SET url = excluded.url, branch = excluded.branch;

-- name: DeleteChannelRepo :exec
DELETE FROM channel_repos WHERE surface = $1 AND channel = $2 AND agent = $3;

-- name: CopyChannelRepos :exec
INSERT INTO channel_repos (surface, channel, agent, url, branch)
SELECT r.surface, CAST(@copy AS TEXT), r.agent, r.url, r.branch
FROM channel_repos r WHERE r.surface = @surface AND r.channel = @original;
