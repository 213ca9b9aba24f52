package store_test

import (
	"testing"

	"parley/internal/domain/forge"
	"parley/internal/store"
)

// tie adds a pull request that is due at second 300, and returns how a look would save it.
func (d *db) tie() store.SavePullParams {
	d.begin("a", 0)
	d.write(func(tx *store.Tx) error {
		return tx.AddPull(d.ctx, store.AddPullParams{
			ID: "tie", ConversationID: "a", Agent: "echo", Repository: "url", DueAt: at(300), ChangedAt: at(0),
		})
	})
	return store.SavePullParams{
		ID: "tie", Revision: 1, URL: "url", Number: 7, State: forge.Open, Lane: "lane", Progress: "{}",
		ChangedAt: at(0), DueAt: at(600),
	}
}

// changed runs a statement, and checks how many rows that changes.
func (d *db) changed(want int64, statement func(*store.Tx) (int64, error)) {
	d.Helper()
	var rows int64
	d.write(func(tx *store.Tx) (err error) {
		rows, err = statement(tx)
		return err
	})
	equal(d, []int64{rows}, want)
}

func TestPULL11PULL12OneOfTwoLooksIsStoredAndNewsDuringALookStaysDue(t *testing.T) {
	onBoth(t, func(d *db) {
		look := d.tie()
		save := func(tx *store.Tx) (int64, error) { return tx.SavePull(d.ctx, look) }
		poke := func(second int64) func(*store.Tx) (int64, error) {
			return func(tx *store.Tx) (int64, error) { return tx.PokePull(d.ctx, at(second), "tie", at(second-15)) }
		}
		wantDue := func(second int64, want int) {
			d.Helper()
			equal(d, []int{len(got(d.DuePulls(d.ctx, at(second), at(second+1000), 9))(d))}, want)
		}

		d.changed(1, poke(10))
		d.changed(0, poke(11))
		d.changed(1, poke(30))
		d.changed(1, save)
		d.changed(0, save)
		wantDue(30, 1)

		d.write(func(tx *store.Tx) error {
			tie, err := tx.BeginPullLook(d.ctx, "tie")
			look.Revision = tie.Revision
			return err
		})
		d.changed(1, save)
		wantDue(599, 0)
		wantDue(600, 1)
		// The clock has been set back.
		wantDue(-500, 1)
		d.write(func(tx *store.Tx) error { return tx.HastenPull(d.ctx, "tie", at(40)) })
		wantDue(40, 1)
	})
}

func TestPULL13ATieIsFoundUntilItsConversationIsDeleted(t *testing.T) {
	onBoth(t, func(d *db) {
		look := d.tie()
		d.changed(1, func(tx *store.Tx) (int64, error) { return tx.SavePull(d.ctx, look) })
		for _, state := range []store.CommentState{store.CommentHanded, store.CommentDone} {
			d.write(func(tx *store.Tx) error { return tx.SetPullComment(d.ctx, "tie", "comment", state) })
			equal(d, []store.CommentState{got(d.GetPullComment(d.ctx, "tie", "comment"))(d)}, state)
		}
		d.write(func(tx *store.Tx) error {
			return tx.AddDelivery(d.ctx, store.AddDeliveryParams{ID: "reply", Lane: "lane message"})
		})
		equal(d, []bool{got(d.OwesMessage(d.ctx, "lane"))(d), got(d.OwesMessage(d.ctx, "other"))(d)}, true, false)
		found := func() []int {
			return []int{
				len(got(d.PullsOf(d.ctx, "a"))(d)), len(got(d.PullsInLane(d.ctx, "lane"))(d)),
				len(got(d.PullsNumbered(d.ctx, "echo", 7))(d)), len(got(d.OpenPulls(d.ctx, "echo"))(d)),
				len(got(d.RecentPulls(d.ctx, "echo", 9))(d)), len(got(d.PullComments(d.ctx, "tie"))(d)),
			}
		}
		equal(d, found(), 1, 1, 1, 1, 1, 1)
		d.write(func(tx *store.Tx) error { return tx.DeleteConversation(d.ctx, "a") })
		equal(d, found(), 0, 0, 0, 0, 0, 0)
	})
}
