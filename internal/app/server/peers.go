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

// cards is the group on the shelf in which each node leaves its name, sealed.
const cards = "nodes"

// leaveCard comes before the node joins.
func leaveCard(ctx context.Context, p Parts) error {
	if p.Blobs == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	path := filepath.Join(p.Launcher.Dir, "node.sealed")
	defer os.Remove(path)
	if err := os.WriteFile(path, []byte(p.Sealer.Seal(cards, []byte(p.Member.ID))), 0o600); err != nil {
		return err
	}
	return p.Blobs.Put(ctx, cards, p.Member.ID, path)
}

// admit checks that this node has the same snapshot store and key as the others, by opening the card of one.
func (n *Node) admit(ctx context.Context, peers []store.Node) error {
	if len(peers) == 0 || async.IsClosed(n.joined) {
		return nil
	}
	const fix = "another server is using this database, or was until a moment ago; to run several, give them all the same "
	if n.Blobs == nil {
		return errors.New(fix + "`snapshots` and `secret_key`")
	}
	card, err := n.Blobs.Get(ctx, cards, peers[0].ID)
	if err != nil {
		return fmt.Errorf(fix+"`snapshots`: %w", err)
	}
	defer card.Close()
	sealed, err := io.ReadAll(io.LimitReader(card, 1<<10))
	if _, openErr := n.Sealer.Open(cards, string(sealed)); err == nil && openErr != nil {
		err = errors.New(fix + "`secret_key`")
	}
	return err
}
