package store_test

import (
	"testing"

	"parley/internal/store"
)

func TestLINE1ALineIsRevisedInItsRowAndOutlivesOtherDeliveries(t *testing.T) {
	onBoth(t, func(d *db) {
		revise := func(kind store.DeliveryKind, text string, seconds int64) store.Delivery {
			d.write(func(tx *store.Tx) error {
				p := store.ReviseLineParams{ID: "line", Kind: kind, Remark: text, CreatedAt: at(seconds)}
				equal(d, []int64{got(tx.ReviseLine(d.ctx, p))(d)}, 1)
				return nil
			})
			return got(d.NextDelivery(d.ctx, "lane"))(d)
		}
		finish := func(row store.Delivery) {
			d.write(func(tx *store.Tx) error { return tx.FinishDelivery(d.ctx, row.ID, "", row.Revision) })
		}
		d.write(func(tx *store.Tx) error {
			p := store.AddDeliveryParams{ID: "line", Lane: "lane", Kind: store.DeliverMilestone, CreatedAt: at(0)}
			return tx.AddDelivery(d.ctx, p)
		})

		owed := revise(store.DeliverLine, "second", 5)
		if owed.Kind != store.DeliverMilestone || owed.Remark != "second" || !owed.CreatedAt.Equal(at(0).Time) {
			d.Errorf("while the line was owed, it became %+v", owed)
		}
		finish(owed)
		again := revise(store.DeliverLine, "third", 9)
		if again.Kind != store.DeliverLine || !again.CreatedAt.Equal(at(9).Time) {
			d.Errorf("after the line was sent, it became %+v", again)
		}
		finish(again)

		const day = 24 * 60 * 60
		for _, days := range []int64{364, 366} {
			d.write(func(tx *store.Tx) error { return tx.PruneDeliveries(d.ctx, at(days*day)) })
			_, err := d.GetDelivery(d.ctx, "line")
			equal(d, []bool{store.NotFound(err)}, days > 365)
		}
	})
}
