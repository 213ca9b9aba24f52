package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"

	"parley/internal/domain/chat"
	"parley/internal/pipeline/files"
	"parley/internal/store"
	"parley/internal/workspace/base"
	"parley/internal/workspace/snapshot"
)

// object is a snapshot's part or an attachment, which has a size and no checksum.
type object struct {
	snapshot.Object
	group string
	// of lists the conversations that lose something without the object. A base may have many, and an attachment
	// that belongs to no conversation yet has the empty id.
	of []chat.ConversationID
	// loss says what is lost without the object. It is empty if the installation is known to do without it.
	loss string
}

// path is the object's place in a backup and in a data folder.
func (o object) path() string {
	if o.group == files.BlobGroup {
		return "files/" + o.Name
	}
	return "snapshots/" + o.group + "/" + o.Name
}

func (o object) matches(read snapshot.Progress) bool {
	if o.group == files.BlobGroup {
		return read.Size == o.Size
	}
	return read.Check(o.Object) == nil
}

// Gap is something that a conversation lacks in a copy of an installation.
type Gap struct {
	Conversation chat.ConversationID
	Lacks        string
}

func (g Gap) String() string {
	if g.Conversation == "" {
		return g.Lacks
	}
	return fmt.Sprintf("conversation %s: %s", g.Conversation, g.Lacks)
}

const (
	treeDamaged = "its working tree's snapshot is damaged or missing"
	undoDamaged = "the snapshot that !undo returns to is damaged or missing"
	baseDamaged = "the base of its working tree is damaged or missing"
	treeUnsaved = "its working tree, as its last turn left it, is not saved"
)

// inventory is all that a database refers to.
type inventory struct {
	objects []object
	// unreadable has the snapshots whose rows do not say what their objects are.
	unreadable []Gap
}

func takeInventory(ctx context.Context, db *store.Store) (inv inventory, _ error) {
	byPath := map[string]object{}
	// An object that several snapshots share counts for the first.
	add := func(id chat.ConversationID, text, loss string) {
		var ref snapshot.Ref
		if json.Unmarshal([]byte(text), &ref) != nil {
			if loss != "" {
				inv.unreadable = append(inv.unreadable, Gap{id, loss})
			}
			return
		}
		for _, part := range ref.Objects() {
			o := object{Object: part, group: string(id), of: []chat.ConversationID{id}, loss: loss}
			if _, seen := byPath[o.path()]; !seen {
				byPath[o.path()] = o
			}
		}
	}
	known, err := db.DamagedConversations(ctx)
	if err != nil {
		return inv, err
	}
	undoKnownLost := map[chat.ConversationID]bool{}
	for _, check := range known {
		undoKnownLost[check.ConversationID] = check.UndoOnly
	}
	rows, err := db.AllSnapshots(ctx)
	if err != nil {
		return inv, err
	}
	for i, row := range rows {
		switch {
		case i == 0 || rows[i-1].ConversationID != row.ConversationID:
			add(row.ConversationID, row.Ref, treeDamaged)
		case row.Damaged || undoKnownLost[row.ConversationID]:
			add(row.ConversationID, row.Ref, "")
		default:
			add(row.ConversationID, row.Ref, undoDamaged)
		}
	}
	if err := inv.addBases(ctx, db, rows); err != nil {
		return inv, err
	}
	givenUp, err := db.AllSpared(ctx)
	if err != nil {
		return inv, err
	}
	for _, row := range givenUp {
		add(row.ConversationID, row.Ref, "")
	}
	attachments, err := db.AllAttachments(ctx)
	if err != nil {
		return inv, err
	}
	for _, f := range attachments {
		o := object{Object: snapshot.Object{Name: f.ID, Size: f.Size}, group: files.BlobGroup}
		o.of = []chat.ConversationID{f.ConversationID}
		o.loss = "the attachment " + f.ID + " is damaged or missing"
		byPath[o.path()] = o
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		inv.objects = append(inv.objects, byPath[path])
	}
	return inv, nil
}

// addBases lists the stored bases' objects. A base that no snapshot is on costs nothing, since it can be built again.
func (inv *inventory) addBases(ctx context.Context, db *store.Store, snapshots []store.Snapshot) error {
	on := map[string][]chat.ConversationID{}
	for _, row := range snapshots {
		ref, _ := snapshot.ParseRef(row.Ref) // the snapshot itself counts as lost then
		on[ref.Base] = append(on[ref.Base], row.ConversationID)
	}
	bases, err := db.ListBases(ctx)
	if err != nil {
		return err
	}
	for _, row := range bases {
		if !row.Stored() {
			continue
		}
		needing := slices.Compact(on[row.ID])
		ref, err := snapshot.ParseRef(row.Ref)
		if err != nil {
			for _, id := range needing {
				inv.unreadable = append(inv.unreadable, Gap{id, baseDamaged})
			}
			continue
		}
		for _, part := range ref.Objects() {
			o := object{Object: part, group: base.ID(row.ID).Group(), of: needing, loss: baseDamaged}
			inv.objects = append(inv.objects, o)
		}
	}
	return nil
}

// gaps lists what is lost, given the paths of the objects that are sound.
func (inv inventory) gaps(sound map[string]bool) []Gap {
	all := slices.Clone(inv.unreadable)
	for _, o := range inv.objects {
		if sound[o.path()] || o.loss == "" {
			continue
		}
		for _, id := range o.of {
			if gap := (Gap{id, o.loss}); !slices.Contains(all, gap) {
				all = append(all, gap)
			}
		}
	}
	return all
}

// unsavedTree is a conversation whose only whole working tree is a node's working copy.
type unsavedTree struct {
	id chat.ConversationID
	// awaited is the finished turn that has no snapshot yet. It is zero if the save before sleep has failed.
	awaited store.Turn
}

func unsavedTrees(ctx context.Context, db *store.Store) (all []unsavedTree, _ error) {
	awake, err := db.AwakeConversations(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range awake {
		if c.State == store.Unsaved {
			all = append(all, unsavedTree{id: c.ID})
			continue
		}
		turn, err := db.LastEndedTurn(ctx, c.ID, math.MaxInt64)
		if store.NotFound(err) || turn.Inherited() {
			continue
		}
		if err != nil {
			return nil, err
		}
		saved, err := db.ListSnapshots(ctx, c.ID)
		if err != nil {
			return nil, err
		}
		if len(saved) == 0 || saved[0].Seq < turn.FirstSeq {
			all = append(all, unsavedTree{c.ID, turn})
		}
	}
	return all, nil
}

func unsavedGaps(ctx context.Context, db *store.Store) (gaps []Gap, _ error) {
	trees, err := unsavedTrees(ctx, db)
	for _, tree := range trees {
		gaps = append(gaps, Gap{tree.id, treeUnsaved})
	}
	return gaps, err
}
