package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parley/internal/lib/async"
	"parley/internal/store"
)

// nodeID reads the data folder's name among the nodes, which it makes the first time.
func nodeID(dir string) (string, error) {
	path := filepath.Join(dir, "node")
	id, err := os.ReadFile(path)
	if len(id) == 0 {
		id = []byte(store.NewConversationID())
		err = os.WriteFile(path, id, 0o600)
	}
	return strings.TrimSpace(string(id)), err
}

// nodesGroup is the group in the blob store in which each node leaves its id, sealed with its key.
const nodesGroup = "nodes"

// storeSealedID lets a node that joins later check its settings against this node's.
// It is called before this node joins.
func storeSealedID(ctx context.Context, p Parts) error {
	if p.Blobs == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	path := filepath.Join(p.Launcher.Dir, "node.sealed")
	defer os.Remove(path)
	if err := os.WriteFile(path, []byte(p.Sealer.Seal(nodesGroup, []byte(p.Member.ID))), 0o600); err != nil {
		return err
	}
	return p.Blobs.Put(ctx, nodesGroup, p.Member.ID, path)
}

// admit checks that this node has the same snapshot store and key as the others,
// by opening a peer's sealed id.
func (n *Node) admit(ctx context.Context, peers []store.Node) error {
	if len(peers) == 0 || async.IsClosed(n.joined) {
		return nil
	}
	const fix = "another server is using this database, or was until a moment ago; " +
		"to run several, give them all the same "
	if n.Blobs == nil {
		return errors.New(fix + "`snapshots` and `secret_key`")
	}
	object, err := n.Blobs.Get(ctx, nodesGroup, peers[0].ID)
	if err != nil {
		return fmt.Errorf(fix+"`snapshots`: %w", err)
	}
	defer object.Close()
	sealed, err := io.ReadAll(io.LimitReader(object, 1<<10))
	if err != nil {
		return err
	}
	if _, err := n.Sealer.Open(nodesGroup, string(sealed)); err != nil {
		return errors.New(fix + "`secret_key`")
	}
	return nil
}
