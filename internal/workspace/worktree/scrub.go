package worktree

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/lib/metrics"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// scrubBatch is the most conversations that one run takes.
const scrubBatch = 1000

func soundCheck(id chat.ConversationID) store.SetCheckParams {
	return store.SetCheckParams{ConversationID: id, DueAt: store.At(time.Now().Add(snapshot.CheckEvery))}
}

// Scrub reads some of the sleeping conversations' snapshots, and reports those that are damaged. Each run goes on
// where the last one stopped, also within an object.
func (m *Manager) Scrub(ctx context.Context) error {
	reading, cancel := context.WithTimeout(ctx, snapshot.ScrubFor)
	defer cancel()
	due, err := m.Store.DueChecks(ctx, time.Now().UnixMicro(), scrubBatch)
	if err != nil {
		return err
	}
	for _, id := range due {
		if reading.Err() != nil {
			break
		}
		if err := m.scrubOne(ctx, reading, id); err != nil && !store.NotFound(err) {
			return err
		}
	}
	return m.CountDamaged(ctx)
}

func (m *Manager) scrubOne(ctx, reading context.Context, id chat.ConversationID) error {
	c, err := m.Store.GetConversation(ctx, id)
	if err != nil {
		return err
	}
	before, err := m.Store.GetCheck(ctx, id)
	if err != nil && !store.NotFound(err) {
		return err
	}
	before.ConversationID = id
	found, err := m.check(reading, before)
	stuck := found == before && err != nil
	if err != nil && (reading.Err() == nil || stuck) {
		// Others go first, so that a conversation which cannot be read does not delay them.
		found.DueAt = store.At(time.Now().Add(snapshot.CheckAgain))
	}
	if err != nil && reading.Err() == nil {
		m.Log.Error("cannot check a sleeping conversation's snapshots", "conversation", id, "err", err)
	}
	var asleep int64
	err = m.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		// A conversation that has woken may have dropped the objects that were looked for.
		asleep, err = tx.LockAsleep(ctx, id, c.Epoch)
		if err != nil || asleep == 0 {
			return err
		}
		return tx.SetCheck(ctx, store.SetCheckParams(found))
	})
	if err == nil && asleep > 0 && found.Damage != "" && found.Damage != before.Damage {
		m.Log.Error("a sleeping conversation's snapshot is damaged; put its objects back from a backup",
			"conversation", id, "undo_only", found.UndoOnly, "err", found.Damage)
	}
	return err
}

// check goes on with a conversation's check. With an error, the result says how far it came.
func (m *Manager) check(ctx context.Context, at store.SnapshotCheck) (store.SnapshotCheck, error) {
	rows, err := m.Store.ListSnapshots(ctx, at.ConversationID)
	if err != nil {
		return at, err
	}
	damaged := func(cause error, undoOnly bool) store.SnapshotCheck {
		due := store.At(time.Now().Add(snapshot.CheckAgain))
		return store.SnapshotCheck{ConversationID: at.ConversationID, DueAt: due, Damage: cause.Error(), UndoOnly: undoOnly}
	}
	// The newest snapshot's objects come first, so that the first damage is the worst.
	var objects []snapshot.Object
	var inNewest int
	for i, row := range rows {
		ref, err := snapshot.ParseRef(row.Ref)
		if err != nil {
			return damaged(err, i > 0), nil
		}
		for _, o := range ref.Objects() {
			if !slices.Contains(objects, o) {
				objects = append(objects, o)
			}
		}
		if i == 0 {
			inNewest = len(objects)
		}
	}
	progress := snapshot.Progress{Size: at.ObjectRead, CRC: uint32(at.ObjectCrc)}
	position := snapshot.Position{Object: at.Object, Progress: progress}
	err = snapshot.VerifyAll(ctx, m.blobStores, string(at.ConversationID), objects, &position)
	if errors.Is(err, ErrDamaged) {
		failed := slices.IndexFunc(objects, func(o snapshot.Object) bool { return o.Name == position.Object })
		return damaged(err, failed >= inNewest), nil
	}
	if err != nil {
		at.Object, at.ObjectRead, at.ObjectCrc = position.Object, position.Size, int64(position.CRC)
		return at, err
	}
	return store.SnapshotCheck(soundCheck(at.ConversationID)), nil
}

// CountDamaged brings this node's metric up to date with what any node has found.
func (m *Manager) CountDamaged(ctx context.Context) error {
	all, err := m.Store.DamagedConversations(ctx)
	if err != nil {
		return err
	}
	var undoOnly int
	for _, found := range all {
		if found.UndoOnly {
			undoOnly++
		}
	}
	metrics.DamagedSnapshots.WithLabelValues("newest").Set(float64(len(all) - undoOnly))
	metrics.DamagedSnapshots.WithLabelValues("undo").Set(float64(undoOnly))
	return nil
}

// Survey lists the sleeping conversations that are damaged: what Scrub has found, and what can be read in the given
// time. It also counts the conversations that it has read. It changes nothing.
func (m *Manager) Survey(ctx context.Context, readFor time.Duration) (_ []store.SnapshotCheck, read int, _ error) {
	damaged, err := m.Store.DamagedConversations(ctx)
	if err != nil {
		return nil, 0, err
	}
	asleep, err := m.Store.DueChecks(ctx, math.MaxInt64, scrubBatch)
	if err != nil {
		return nil, 0, err
	}
	reading, cancel := context.WithTimeout(ctx, readFor)
	defer cancel()
	for _, id := range asleep {
		found, err := m.check(reading, store.SnapshotCheck{ConversationID: id})
		if reading.Err() != nil {
			break
		}
		if err != nil {
			return nil, 0, err
		}
		read++
		damaged = slices.DeleteFunc(damaged, func(known store.SnapshotCheck) bool { return known.ConversationID == id })
		if found.Damage == "" {
			continue
		}
		// A conversation that has woken may have dropped the objects that were looked for.
		if c, err := m.Store.GetConversation(ctx, id); err == nil && c.State == store.Asleep {
			damaged = append(damaged, found)
		}
	}
	return damaged, read, nil
}
