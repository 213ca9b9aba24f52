-- name: movedTo :one
SELECT new_id FROM moved_channels WHERE surface = $1 AND old_id = $2;

-- name: FormerIDs :many
SELECT old_id FROM moved_channels WHERE surface = $1 AND new_id = $2;

-- name: addMove :exec
INSERT INTO moved_channels (surface, old_id, new_id) VALUES (@surface, @old_id, @new_id)
ON CONFLICT (surface, old_id) DO UPDATE SET new_id = excluded.new_id;

-- name: moveEarlierMoves :exec
UPDATE moved_channels SET new_id = @new_id WHERE surface = @surface AND new_id = @old_id;

-- name: moveConversations :exec
UPDATE conversations SET channel = @new_id
WHERE conversations.surface = @surface AND conversations.channel = @old_id AND NOT EXISTS (
    SELECT 1 FROM conversations n
    WHERE n.surface = conversations.surface AND n.workspace = conversations.workspace AND n.channel = @new_id
        AND n.thread = conversations.thread AND n.agent = conversations.agent);

-- name: moveSettings :exec
UPDATE rooms SET channel = @new_id
WHERE rooms.surface = @surface AND rooms.channel = @old_id
    AND NOT EXISTS (SELECT 1 FROM rooms n WHERE n.surface = @surface AND n.channel = @new_id);

-- name: moveRepos :exec
UPDATE channel_repos SET channel = @new_id
WHERE channel_repos.surface = @surface AND channel_repos.channel = @old_id AND NOT EXISTS (
    SELECT 1 FROM channel_repos n WHERE n.surface = @surface AND n.channel = @new_id AND n.agent = channel_repos.agent);

-- name: moveMessages :exec
UPDATE messages SET channel = @new_id, lane = REPLACE(lane, ' ' || messages.channel || ' ', ' ' || @new_id || ' '),
    message = REPLACE(message, '"channel":"' || messages.channel || '"', '"channel":"' || @new_id || '"')
WHERE messages.channel = @old_id AND messages.app IN (SELECT a.id FROM apps a WHERE a.surface = @surface)
    AND NOT EXISTS (
        SELECT 1 FROM messages n WHERE n.message_id = messages.message_id AND n.channel = @new_id AND n.app = messages.app);

-- name: moveInputs :exec
UPDATE inputs SET message = REPLACE(message, '"channel":"' || CAST(@old_id AS TEXT) || '"',
    '"channel":"' || CAST(@new_id AS TEXT) || '"')
WHERE conversation_id IN (SELECT c.id FROM conversations c WHERE c.surface = @surface AND c.channel = @new_id);

-- name: moveDeliveries :exec
-- A delivery keeps its lane, or a second writer could begin on it.
UPDATE deliveries SET message = REPLACE(message, '"channel":"' || CAST(@old_id AS TEXT) || '"',
    '"channel":"' || CAST(@new_id AS TEXT) || '"')
WHERE deliveries.app IN (SELECT a.id FROM apps a WHERE a.surface = @surface)
    AND message LIKE '%"channel":"' || @old_id || '"%';

-- name: copyClaims :exec
INSERT INTO claimed_threads (lane)
SELECT REPLACE(c.lane, ' ' || CAST(@old_id AS TEXT) || ' ', ' ' || CAST(@new_id AS TEXT) || ' ') FROM claimed_threads c
WHERE REPLACE(c.lane, ' ' || @old_id || ' ', '') <> c.lane
ON CONFLICT DO NOTHING;

-- name: copyPicks :exec
INSERT INTO picks (channel, message_id, agent, created_at)
SELECT CAST(@new_id AS TEXT), p.message_id, p.agent, p.created_at FROM picks p WHERE p.channel = @old_id
ON CONFLICT DO NOTHING;

-- name: copyWithheld :exec
INSERT INTO withheld (channel, message_id)
SELECT CAST(@new_id AS TEXT), w.message_id FROM withheld w WHERE w.channel = @old_id
ON CONFLICT DO NOTHING;
