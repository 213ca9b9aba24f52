package changes

import (
	"context"
	"encoding/base64"
	"encoding/gob"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/store"
)

// CompareFor bounds the look at a turn's end, for which the next turn waits.
const CompareFor = 10 * time.Second

// dueFor is how long after a turn its changes may still come. After that, the node that had them has died.
const dueFor = CompareFor + 5*time.Second

// Keep stores what a turn's look has found.
func Keep(ctx context.Context, claim *store.Claim, turn chat.TurnID, found Found) error {
	stat := found.Turn.Stat()
	row := store.SetChangesParams{
		TurnID: turn, Files: int64(stat.Files), Added: int64(stat.Added), Removed: int64(stat.Removed),
		Own: Encode(found.Turn), Whole: Encode(found.Whole),
	}
	return claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.SetChanges(ctx, row); err != nil {
			return err
		}
		return tx.DropOldWholes(ctx, tx.ID)
	})
}

// KeepWhole stores what a look between turns has found. The last turn's own changes stay as they are.
func KeepWhole(ctx context.Context, claim *store.Claim, last store.Turn, found Found) error {
	row := store.ReplaceWholeChangesParams{
		TurnID: last.ID, ConversationID: last.ConversationID, Seq: last.FirstSeq,
		Own: Encode(diff.Set{}), Whole: Encode(found.Whole), CreatedAt: store.Now(),
	}
	return claim.WriteUpkeep(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.ReplaceWholeChanges(ctx, row); err != nil {
			return err
		}
		return tx.DropOldWholes(ctx, tx.ID)
	})
}

// Encode is how a set is stored. JSON would not keep the bytes of a file or a name that is not UTF-8.
func Encode(set diff.Set) string {
	var text strings.Builder
	encoded := base64.NewEncoder(base64.StdEncoding, &text)
	packed := gzip.NewWriter(encoded)
	_ = gob.NewEncoder(packed).Encode(set) // nothing fails for this type and this writer
	packed.Close()
	encoded.Close()
	return text.String()
}

// Decode is the reverse of Encode.
func Decode(text string) (set diff.Set, _ error) {
	packed, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil {
		return set, err
	}
	err = gob.NewDecoder(packed).Decode(&set)
	return set, err
}

// Await returns once a turn's changes are stored, or are known not to come.
func Await(ctx context.Context, s *store.Store, id chat.ConversationID, turn chat.TurnID) error {
	changed, stop := s.Watch(id)
	defer stop()
	for {
		row, err := s.GetChangesStat(ctx, turn)
		if store.NotFound(err) {
			return nil
		}
		if err != nil || !IsDue(row.State, row.CreatedAt) {
			return err
		}
		select {
		case <-changed:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// IsDue reports whether changes that have been owed since a time are still to come.
func IsDue(state store.ChangesState, since store.Time) bool {
	return state == store.ChangesDue && store.Now().Sub(since.Time) < dueFor
}

// StatOf counts one turn's changes. It is zero while they are not known.
func StatOf(ctx context.Context, q *store.Queries, turn chat.TurnID) (diff.Stat, error) {
	row, err := q.GetChangesStat(ctx, turn)
	if store.NotFound(err) {
		err = nil
	}
	return diff.Stat{Files: int(row.Files), Added: int(row.Added), Removed: int(row.Removed)}, err
}

// Path is the console's page for a turn's changes, or with no turn for all of them.
func Path(id chat.ConversationID, turn chat.TurnID) string {
	page := "/threads/" + url.PathEscape(string(id)) + "/changes"
	if turn == "" {
		return page
	}
	return page + "?turn=" + url.QueryEscape(string(turn))
}

// Job works out the changes from a conversation's snapshot, if the end of its last turn did not.
type Job struct {
	Conversation chat.ConversationID `json:"conversation"`
}

// Kind names the job.
func (Job) Kind() string { return "work_out_changes" }
