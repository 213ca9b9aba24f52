package ops

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/diff"
	"parley/internal/pipeline/changes"
	"parley/internal/store"
	"parley/internal/workspace/sandbox"
)

// Changes are what a conversation, or one of its turns, has changed in the working tree.
type Changes struct {
	Turn chat.TurnID `json:"turn,omitempty" doc:"Empty for the whole conversation."`
	Stat diff.Stat   `json:"stat"`
	diff.Set
	Turns []ChangedTurn `json:"turns" doc:"The newest 200 turns that changed something, newest first."`
}

// ChangedTurn is a turn that changed something.
type ChangedTurn struct {
	ID      chat.TurnID `json:"id"`
	Number  int64       `json:"number" doc:"Its place among all the conversation's turns, from 1."`
	Speaker chat.Person `json:"speaker"`
	Started time.Time   `json:"started"`
	Stat    diff.Stat   `json:"stat"`
}

// LastTurn stands for the id of the newest turn that changed something.
const LastTurn chat.TurnID = "last"

const (
	maxChangedTurns = 200
	// compareSavedFor bounds a restore and the look at it, within the time that a client waits.
	compareSavedFor = 50 * time.Second
)

// Changes gives a turn's changes, or with no turn all the conversation's, as its last turn left them.
func (s *Service) Changes(ctx context.Context, by Caller, id chat.ConversationID, turn chat.TurnID) (Changes, error) {
	if _, err := s.Access.readable(ctx, by, id); err != nil {
		return Changes{}, err
	}
	newest, err := s.newestChanges(ctx, id)
	if err != nil {
		return Changes{}, err
	}
	found := Changes{Turn: turn}
	if found.Turns, err = s.changedTurns(ctx, id); err != nil {
		return Changes{}, err
	}
	if turn == LastTurn && len(found.Turns) > 0 {
		found.Turn = found.Turns[0].ID
	}
	switch found.Turn {
	case "":
		found.Set, err = s.wholeChanges(ctx, id, newest)
	case LastTurn:
	default:
		found.Set, err = s.turnChanges(ctx, id, found.Turn)
	}
	found.Stat = found.Set.Stat()
	if found.Files == nil {
		found.Files = []diff.File{}
	}
	return found, err
}

// ChangedFile gives one file of Changes, by its place there and its path, which together tell it from any other.
func (s *Service) ChangedFile(
	ctx context.Context, by Caller, id chat.ConversationID, turn chat.TurnID, place int, path string,
) (diff.File, error) {
	all, err := s.Changes(ctx, by, id, turn)
	if err != nil {
		return diff.File{}, err
	}
	if place >= len(all.Files) || all.Files[place].Path != path {
		// A later turn has changed the list.
		place = slices.IndexFunc(all.Files, func(f diff.File) bool { return f.Path == path })
	}
	if place < 0 {
		return diff.File{}, refuse(NotFound, "that file is not among the changes")
	}
	return all.Files[place], nil
}

// newestChanges waits for a turn that has just ended. It is zero if no turn has done work.
func (s *Service) newestChanges(ctx context.Context, id chat.ConversationID) (store.NewestChangesRow, error) {
	for {
		row, err := s.Store.NewestChanges(ctx, id)
		if store.NotFound(err) {
			return row, nil
		}
		if err != nil || !changes.IsDue(row.State, row.CreatedAt) {
			return row, err
		}
		if err := changes.Await(ctx, s.Store, id, row.TurnID); err != nil {
			return row, err
		}
	}
}

func (s *Service) changedTurns(ctx context.Context, id chat.ConversationID) ([]ChangedTurn, error) {
	rows, err := s.Store.TurnsWithChanges(ctx, id, maxChangedTurns)
	turns := []ChangedTurn{}
	for _, row := range rows {
		turns = append(turns, ChangedTurn{
			ID: row.TurnID, Number: row.Number, Speaker: row.Speaker.V, Started: row.StartedAt.Time,
			Stat: diff.Stat{Files: int(row.Files), Added: int(row.Added), Removed: int(row.Removed)},
		})
	}
	return turns, err
}

func (s *Service) turnChanges(ctx context.Context, id chat.ConversationID, turn chat.TurnID) (diff.Set, error) {
	t, err := s.Store.GetTurn(ctx, chat.TurnID(store.Text(string(turn))))
	switch {
	case err != nil && !store.NotFound(err):
		return diff.Set{}, err
	case t.ConversationID != id:
		return diff.Set{}, refuse(NotFound, "conversation %s has no turn with the id %q", id, turn)
	case t.Undone:
		return diff.Set{}, refuse(NotFound, "that turn was undone, and its changes are gone")
	case t.Ending == "":
		return diff.Set{}, refuse(Conflict, "that turn is still running")
	}
	own, err := s.Store.GetOwnChanges(ctx, id, turn)
	switch {
	case store.NotFound(err):
		return diff.Set{}, nil
	case err != nil:
		return diff.Set{}, err
	case own == "":
		return diff.Set{}, refuse(NotFound, "that turn's own changes were not recorded; the conversation's include them")
	}
	return changes.Decode(own)
}

func (s *Service) wholeChanges(
	ctx context.Context, id chat.ConversationID, newest store.NewestChangesRow,
) (set diff.Set, err error) {
	if newest.TurnID == "" {
		return set, nil
	}
	if newest.Whole != "" {
		return changes.Decode(newest.Whole)
	}
	comparing, cancel := context.WithTimeout(ctx, compareSavedFor)
	defer cancel()
	err = s.inspectSaved(comparing, id, func(box sandbox.Box) error {
		found, err := changes.Compare(comparing, box, id.Branch(), s.Masker)
		set = found.Whole
		return err
	})
	switch {
	case errors.Is(err, errNoFiles):
		return set, nil
	case err != nil && comparing.Err() != nil:
		return set, refuse(Unavailable, "the changes cannot be shown, since reading the working tree took too long")
	case err != nil:
		return set, explainTree(err, "the changes cannot be shown")
	}
	return set, s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		// If another turn has ended meanwhile, the snapshot may have been that one's.
		if now, err := tx.NewestChanges(ctx, id); err != nil || now.TurnID != newest.TurnID {
			return ignoreNotFound(err)
		}
		return tx.SetWholeChanges(ctx, newest.TurnID, changes.Encode(set))
	})
}

func ignoreNotFound(err error) error {
	if store.NotFound(err) {
		return nil
	}
	return err
}

// WorkOutChanges makes sure that a conversation's changes are stored.
func (s *Service) WorkOutChanges(ctx context.Context, job changes.Job) error {
	newest, err := s.newestChanges(ctx, job.Conversation)
	if err != nil {
		return err
	}
	_, err = s.wholeChanges(ctx, job.Conversation, newest)
	return err
}

var errNoFiles = refuse(Conflict, "that conversation has no working tree yet")

// inspectSaved looks at a copy of the working tree as the last turn left it.
func (s *Service) inspectSaved(ctx context.Context, id chat.ConversationID, look func(sandbox.Box) error) error {
	last, err := s.Trees.Await(ctx, id, math.MaxInt64)
	if err != nil {
		return err
	}
	if last.Ref == "" {
		return errNoFiles
	}
	return s.Trees.WithRestored(ctx, last, func(dir, lower string) error { return s.Inspect(ctx, dir, lower, look) })
}
