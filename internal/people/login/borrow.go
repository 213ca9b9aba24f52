package login

import (
	"context"

	"parley/internal/lib/async"
	"parley/internal/store"
)

// Borrow waits until nobody else has a login, since using a login may refresh it. release gives it back, with its
// refreshed value or nil.
func (k *Manager) Borrow(ctx context.Context, p Payer) (login []byte, release func(refreshed []byte) error, err error) {
	unlock, err := k.lock(ctx, p.ID)
	if err != nil {
		return nil, nil, err
	}
	row, err := k.Store.GetLogin(ctx, p.holder, p.storedAs(), string(p.Kind))
	if err != nil {
		unlock()
		return nil, nil, err
	}
	login, err = k.Sealer.Open(p.ID, row.Sealed)
	if err != nil {
		unlock()
		return nil, nil, err
	}
	release = func(refreshed []byte) error {
		defer unlock()
		if refreshed == nil {
			return nil
		}
		change := store.RefreshLoginParams{
			Identity: row.Identity, Provider: row.Provider, Was: row.Sealed, Sealed: k.Sealer.Seal(p.ID, refreshed),
		}
		return k.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return tx.RefreshLogin(ctx, change) })
	}
	return login, release, nil
}

// lock takes a login on this node, and then among the nodes.
func (k *Manager) lock(ctx context.Context, id string) (unlock func(), err error) {
	returned := make(chan struct{})
	for {
		earlier := k.claim(id, returned)
		if earlier == nil {
			break
		}
		select {
		case <-earlier:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	unlockCluster, err := k.Member.Lock(ctx, "login "+id)
	if err != nil {
		close(returned)
		return nil, err
	}
	return func() {
		unlockCluster()
		close(returned)
	}, nil
}

// claim marks a login as borrowed until returned is closed. If another borrower has it, claim returns their channel.
func (k *Manager) claim(id string, returned chan struct{}) (earlier chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if earlier, ok := k.borrowed[id]; ok && !async.IsClosed(earlier) {
		return earlier
	}
	k.borrowed[id] = returned
	return nil
}
