package children

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/internal/domain/chat"
	"parley/internal/lib/async"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/workspace/snapshot"
)

// start makes each task a conversation that begins with the files which the parent's turn has left.
func (s *Service) start(ctx context.Context, parent Parent, round store.Round, m chat.Inbound) error {
	all, err := s.Store.ChildrenOfRound(ctx, round.TurnID)
	if err != nil {
		return err
	}
	// The ids are new at each try, since the sweep erases what an earlier try has copied.
	for i := range all {
		all[i].ConversationID = store.NewConversationID()
	}
	files, err := s.copyFiles(ctx, parent, round, all)
	if err == nil {
		err = unlessOvertaken(ctx, parent.Claim, round, func(ctx context.Context, tx store.Owned) error {
			for _, child := range all {
				if err := s.begin(ctx, tx, child, files, m); err != nil {
					return err
				}
			}
			return s.showFirst(ctx, tx.Tx, round)
		})
	}
	if why := whyNoFiles(err); why != "" {
		return s.failToStart(ctx, parent.Claim, round, why)
	}
	return err
}

// copyFiles begins again if the snapshot is replaced meanwhile, as by the save that the parent makes before it sleeps.
func (s *Service) copyFiles(
	ctx context.Context, parent Parent, round store.Round, to []store.Child,
) (store.Snapshot, error) {
	var tried store.Snapshot
	var failure error
	for {
		files, err := s.awaitFiles(ctx, parent, round)
		if err != nil {
			return files, err
		}
		if files.Ref == tried.Ref {
			return files, failure
		}
		tried = files
		if failure = s.share(ctx, files, to); !errors.Is(failure, snapshot.ErrDamaged) {
			return files, failure
		}
	}
}

func (s *Service) share(ctx context.Context, files store.Snapshot, to []store.Child) error {
	var copying errgroup.Group
	for _, child := range to {
		copying.Go(func() error {
			return panics.Catch(func() error { return s.Trees.Share(ctx, files, child.ConversationID) })
		})
	}
	return copying.Wait()
}

// awaitFiles waits for as long as the save takes.
func (s *Service) awaitFiles(ctx context.Context, parent Parent, round store.Round) (store.Snapshot, error) {
	for {
		lastChance := async.IsClosed(parent.LastSaveOver)
		files, err := s.Trees.Await(ctx, parent.ID, round.Seq)
		if err == nil && files.Ref == "" {
			return files, snapshot.ErrNeverSaved
		}
		if !errors.Is(err, snapshot.ErrNotSaved) || lastChance {
			return files, err
		}
		select {
		case <-parent.LastSaveOver:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return files, ctx.Err()
		}
	}
}

// whyNoFiles is "" for an error that another try may not meet.
func whyNoFiles(err error) string {
	switch {
	case errors.Is(err, snapshot.ErrNotSaved), errors.Is(err, snapshot.ErrNeverSaved):
		return "the working tree could not be saved"
	case errors.Is(err, snapshot.ErrDamaged), errors.Is(err, snapshot.ErrSwept):
		return "the saved working tree is damaged or missing"
	case errors.Is(err, snapshot.ErrNoRoom):
		return "the server's disk has too little room for a copy of the working tree"
	}
	return ""
}

// failToStart ends every child, so that the parent gets a turn in which it can do the work itself.
func (s *Service) failToStart(ctx context.Context, claim *store.Claim, round store.Round, why string) error {
	return unlessOvertaken(ctx, claim, round, func(ctx context.Context, tx store.Owned) error {
		if err := endUnbegun(ctx, tx.Tx, round, store.ChildFailed, "It could not start, since "+why+"."); err != nil {
			return err
		}
		return s.showFirst(ctx, tx.Tx, round)
	})
}

// begin adds one child's conversation, with its files, its repositories and its task.
func (s *Service) begin(
	ctx context.Context, tx store.Owned, child store.Child, files store.Snapshot, m chat.Inbound,
) error {
	id := child.ConversationID
	if err := tx.AddChildConversation(ctx, string(id), store.Now().UnixMicro(), tx.ID); err != nil {
		return err
	}
	// The child has the files as they are before any turn of its own, and none of its parent's memory.
	if err := s.Adopt(ctx, tx.Tx, store.Snapshot{Ref: files.Ref}, id); err != nil {
		return err
	}
	if err := inheritRepos(ctx, tx, id); err != nil {
		return err
	}
	if err := tx.SaveChild(ctx, child); err != nil {
		return err
	}
	return s.giveTask(ctx, tx.Tx, child, m)
}

func inheritRepos(ctx context.Context, tx store.Owned, child chat.ConversationID) error {
	changes, err := tx.RepoChanges(ctx, tx.ID)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if err := tx.ChangeRepo(ctx, child, "", store.AddedRepo(change)); err != nil {
			return err
		}
	}
	return tx.InheritFetched(ctx, string(child), tx.ID)
}

const sayResume = "The server cut your last turn short. First check what you have done and pushed already, " +
	"so that you do nothing twice. Then go on with the task:\n\n"

// giveTask submits a child's task in the name of whoever the parent's turn was for.
func (s *Service) giveTask(ctx context.Context, tx *store.Tx, child store.Child, m chat.Inbound) error {
	m.ID = taskID(child)
	m.Child = child.Name
	// If the thread is on a pull request, that branch stays the parent's to push to.
	m.Work.Branch = ""
	m.Text = child.Task
	m.FollowUp = chat.FollowUp{Round: child.TurnID, Say: child.Task}
	if child.Resumes > 0 {
		m.Text = sayResume + child.Task
		m.FollowUp.Say = "The server cut the last turn short, so this one goes on with the task."
	}
	return followup.Submit(ctx, tx, s.Inbox, child.ConversationID, store.AnswerRequest{}, m)
}

// taskID is the id of the newest message that gave a child its task.
func taskID(child store.Child) chat.MessageID {
	return chat.MessageID(fmt.Sprintf("task-%s-%d", child.ConversationID, child.Resumes))
}
