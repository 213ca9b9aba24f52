package store_test

import (
	"context"
	"testing"

	"parley/internal/store"
)

func TestLIFE11ACheckCountsOnlyWhileItsConversationSleeps(t *testing.T) {
	onBoth(t, func(d *db) {
		d.begin("a", 1)
		d.begin("b", 2)
		equal(d, got(d.DueChecks(d.ctx, 5, 9))(d), "a", "b")
		epoch := got(d.GetConversation(d.ctx, "a"))(d).Epoch
		d.write(func(tx *store.Tx) error {
			equal(d, []int64{got(tx.LockAsleep(d.ctx, "a", epoch))(d), got(tx.LockAsleep(d.ctx, "a", epoch+1))(d)}, 1, 0)
			return tx.SetCheck(d.ctx, store.SetCheckParams{
				ConversationID: "a", DueAt: store.Now(), Damage: "rot", ObjectCrc: 1<<32 - 1,
			})
		})
		equal(d, got(d.DueChecks(d.ctx, 5, 9))(d), "b")
		equal(d, got(d.DueChecks(d.ctx, store.Now().UnixMicro(), 9))(d), "b", "a")
		if found := got(d.DamagedConversations(d.ctx))(d); len(found) != 1 || found[0].ObjectCrc != 1<<32-1 {
			d.Errorf("got %+v", found)
		}
		got(0, d.claim("a").WriteUpkeep(d.ctx, func(ctx context.Context, tx store.Owned) error {
			return tx.SetState(ctx, "a", store.Warm)
		}))(d)
		equal(d, got(d.DamagedConversations(d.ctx))(d))
	})
}

func TestLIFE11AStrayIsAdoptedOrErasedButNotBoth(t *testing.T) {
	onBoth(t, func(d *db) {
		d.write(func(tx *store.Tx) error {
			d.must(tx.AddStray(d.ctx, "early", "a", store.Now()))
			d.must(tx.AddStray(d.ctx, "late", "a", store.Now()))
			d.must(tx.ExpireStray(d.ctx, "late"))
			equal(d, []int64{got(tx.AdoptStray(d.ctx, "early"))(d), got(tx.AdoptStray(d.ctx, "late"))(d)}, 1, 0)
			return nil
		})
		equal(d, got(d.ListStrays(d.ctx))(d), store.Stray{ConversationID: "late", Original: "a"})
		equal(d, got(d.ForksOf(d.ctx, "a"))(d))
	})
}
