package pulls

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/followup"
	"parley/internal/store"
	"parley/internal/surface"
)

const (
	// findFor is how long a pull request is looked for after the forge's answer was lost.
	findFor = time.Hour
	// maxCandidates bounds the pull requests that one look reads in that search.
	maxCandidates = 20
	// clockSlack is how far a forge's clock may be behind.
	clockSlack = 5 * time.Minute
)

// Opener is the turn that opens a pull request.
type Opener struct {
	Conversation store.Conversation
	Claim        *store.Claim
	Turn         chat.TurnID
	Message      chat.Inbound
}

// Open opens a pull request, and ties it to the opener's conversation. The tie is stored first, so that a look can
// find the pull request if the forge's answer never comes.
func (s *Service) Open(
	ctx context.Context, by Opener, host surface.Forge, repository string, pull forge.NewPullRequest,
) (forge.PullRequest, error) {
	row := store.AddPullParams{
		ID: store.NewID(), ConversationID: by.Conversation.ID, Agent: by.Conversation.Agent, TurnID: by.Turn,
		Message: store.AsJSON(followup.Request(by.Message)), Repository: repository, Title: store.Text(pull.Title),
		Head: pull.Head, DueAt: store.At(time.Now().Add(sweepEvery)), ChangedAt: store.Now(),
	}
	err := by.Claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		if err := tx.AddPull(ctx, row); err != nil || !by.Message.IsPullNews() {
			return err
		}
		return carryCounts(ctx, tx.Tx, by.Message.FollowUp.Tie, row.ID)
	})
	if err != nil {
		return forge.PullRequest{}, fmt.Errorf("store a pull request's tie: %w", err)
	}
	opened, failure := host.OpenPullRequest(ctx, repository, pull)
	err = s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		switch {
		case failure == nil:
			return s.bind(ctx, tx, row.ID, opened)
		case surface.Classify(failure).Fault == surface.Outage:
			return poke(ctx, tx, row.ID)
		default:
			return tx.DeletePull(ctx, row.ID)
		}
	})
	if err != nil {
		// The row is there, so a look will complete it.
		s.Log.Warn("cannot complete a pull request's tie", "conversation", by.Conversation.ID, "err", err)
	}
	return opened, failure
}

// carryCounts has a tie go on with the counts of the one whose follow-up opened it. An agent that answered each failure
// with a new pull request would otherwise never reach a limit.
func carryCounts(ctx context.Context, tx *store.Tx, from, to string) error {
	tie, err := tx.GetPull(ctx, from)
	if err != nil {
		return err
	}
	progress, err := progressOf(tie)
	if err != nil {
		return err
	}
	d := progress.Dealt
	counts := Dealt{Tries: d.Tries, Conflicts: d.Conflicts, Reviews: d.Reviews, Heard: d.Heard}
	text, err := Progress{Dealt: counts}.encode()
	if err != nil {
		return err
	}
	return tx.SetPullProgress(ctx, to, text)
}

// bind says which pull request a tie is of, and asks for the first look. A pull request keeps the tie that it has.
func (s *Service) bind(ctx context.Context, tx *store.Tx, id string, pull forge.PullRequest) error {
	tie, err := tx.RevisePull(ctx, id)
	if store.NotFound(err) {
		return nil
	}
	if err != nil || tie.Number != 0 {
		return err
	}
	host, ok := s.forgeOf(tie)
	if !ok {
		return errors.New("the agent has no app on that forge")
	}
	lane := store.Lane(host.ID, pull.Address.Thread)
	earlier, err := tx.PullsInLane(ctx, lane)
	if err != nil {
		return err
	}
	if len(earlier) > 0 {
		return tx.DeletePull(ctx, id)
	}
	_, err = tx.SavePull(ctx, store.SavePullParams{
		ID: id, Revision: tie.Revision, URL: tie.URL, Number: pull.Number, Base: store.Text(pull.Base), Tip: pull.Commit,
		State: forge.Open, Lane: lane, Progress: tie.Progress, ChangedAt: store.Now(), DueAt: tie.DueAt,
	})
	if err != nil {
		return err
	}
	return poke(ctx, tx, id)
}

// find completes a tie for which the forge's answer was lost, or drops it in the end if nothing was opened.
func (s *Service) find(ctx context.Context, host surface.ForgeApp, tie store.Pull) error {
	pull, found, err := search(ctx, host, tie)
	if err != nil && !surface.Classify(err).Final() {
		return err
	}
	return s.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		switch {
		case found:
			return s.bind(ctx, tx, tie.ID, pull)
		case time.Since(tie.ChangedAt.Time) > findFor:
			return tx.DeletePull(ctx, tie.ID)
		default:
			return tx.SetPullDue(ctx, tie.ID, store.At(time.Now().Add(sweepEvery)))
		}
	})
}

// search looks for an open pull request from a tie's branch, among those that have changed since the tie was stored.
func search(ctx context.Context, host surface.ForgeApp, tie store.Pull) (_ forge.PullRequest, found bool, _ error) {
	page, err := host.Search(ctx, tie.URL, forge.Query{Pulls: true, State: forge.Open}, 1)
	if err != nil {
		return forge.PullRequest{}, false, err
	}
	for _, candidate := range page.Items[:min(len(page.Items), maxCandidates)] {
		if candidate.UpdatedAt.Before(tie.ChangedAt.Add(-clockSlack)) {
			break
		}
		pull, err := host.PullRequest(ctx, candidate.Item)
		if err != nil {
			return forge.PullRequest{}, false, err
		}
		if pull.Head == tie.Head && !pull.Fork {
			return pull, true, nil
		}
	}
	return forge.PullRequest{}, false, nil
}
