// Package local keeps workspaces on this machine: each is a folder in the data folder, with a sandbox over it.
// A sandbox on another machine works on a copy of that folder, which is fetched at each save.
package local

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"

	"parley/internal/domain/chat"
	"parley/internal/store"
	"parley/internal/workspace"
	"parley/internal/workspace/capacity"
	"parley/internal/workspace/worker"
	"parley/internal/workspace/worktree"
)

// Provider implements workspace.Provider.
type Provider struct {
	launcher *worker.Launcher
	trees    *worktree.Manager
	slots    *capacity.Pool
	spares   *spares
	log      *slog.Logger
}

var _ workspace.Provider = (*Provider)(nil)

// New returns a provider that has no slots until Resize, and makes no spares until AllowSpares.
func New(launcher *worker.Launcher, trees *worktree.Manager, log *slog.Logger) *Provider {
	slots := &capacity.Pool{}
	return &Provider{
		launcher: launcher,
		trees:    trees,
		slots:    slots,
		spares:   &spares{launcher: launcher, slots: slots, log: log},
		log:      log,
	}
}

// Resize sets how many workers may run at once.
func (p *Provider) Resize(slots int) { p.slots.Resize(slots) }

// AllowSpares lets spares be made until ctx ends. After that, wait returns once none is left.
func (p *Provider) AllowSpares(ctx context.Context) (wait func()) { return p.spares.open(ctx) }

// Take implements workspace.Provider.
func (p *Provider) Take(ctx context.Context, id chat.ConversationID, claim *store.Claim) workspace.Workspace {
	return &localWorkspace{
		id:       id,
		launcher: p.launcher,
		spares:   p.spares,
		slot:     p.slots.NewSlot(),
		tree:     p.trees.Take(ctx, id, claim, p.launcher.Folder(id)),
		log:      p.log.With("conversation", id),
	}
}

// Capacity implements workspace.Provider.
func (p *Provider) Capacity() (free, total int) {
	free, total = p.slots.Free()
	if p.launcher.Disk.Low() {
		return 0, total
	}
	return free, total
}

// Awake implements workspace.Provider.
func (p *Provider) Awake(context.Context) ([]chat.ConversationID, error) {
	folders, err := os.ReadDir(p.launcher.Folder(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []chat.ConversationID
	for _, folder := range folders {
		ids = append(ids, chat.ConversationID(folder.Name()))
	}
	return ids, err
}

// DropStale implements workspace.Provider.
func (p *Provider) DropStale(ctx context.Context, id chat.ConversationID) error {
	return p.trees.DropStale(ctx, id, p.launcher.Folder(id))
}
