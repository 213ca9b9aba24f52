package turn

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"parley/internal/domain/chat"
	"parley/internal/gateway/git"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/prompt"
	"parley/internal/store"
)

// histories keeps a conversation's git histories in the database.
type histories struct {
	conversation chat.ConversationID
	store        *store.Store
	claim        *store.Claim
}

// Load implements git.Store.
func (s histories) Load(ctx context.Context, repository string) (*git.History, error) {
	stored, err := s.store.GetBranchHistory(ctx, s.conversation, repository)
	if store.NotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var h git.History
	if err := json.Unmarshal([]byte(stored), &h); err != nil {
		return nil, fmt.Errorf("read the history of %s: %w", repository, err)
	}
	return &h, nil
}

// Save implements git.Store.
func (s histories) Save(ctx context.Context, repository string, h *git.History) error {
	encoded, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return s.claim.Write(ctx, func(ctx context.Context, tx store.Owned) error {
		return tx.SetBranchHistory(ctx, s.conversation, repository, string(encoded))
	})
}

// tracker knows the conversation's branches.
func (t *turn) tracker() git.Tracker {
	return git.Tracker{
		Mirrors:    t.Mirrors,
		Store:      histories{t.row.ID, t.Store, t.claim},
		Locks:      &t.loans.histories,
		Own:        t.spec.OwnBranch(),
		PullURL:    t.subject().URL,
		PullBranch: t.spec.PullBranch(),
	}
}

const (
	// warmLookFor is how long a warm turn's first words wait for a host to say where its branches are.
	warmLookFor = time.Second
	// coldLookFor is the same for a turn that starts its agent, or is on a pull request, where no words are streamed.
	coldLookFor = 15 * time.Second
	// catchUpFor bounds fetching and checking out what people have pushed.
	catchUpFor = 5 * time.Minute
)

// look is a question to one repository's host, asked while the rest of the prompt is written.
type look struct {
	repo     git.Repo
	deadline time.Time
	// answered is closed when the host has answered or failed. done then gives the end of any fetch that it led to.
	answered chan struct{}
	done     chan error
}

// lookAtBranches begins to ask each repository's host what people have done, where that is worth the wait.
// A look that outlasts its deadline goes on, so that the next turn can follow what it finds.
func (t *turn) lookAtBranches(ctx context.Context, cold bool) (looks []look) {
	tracker := t.tracker()
	for _, repo := range t.agent.Repos {
		if err := tracker.Adopt(ctx, repo, t.boundedShell); err != nil {
			t.log.Warn("cannot read a checkout's branches", "repository", repo.URL, "err", err)
		}
		wait := warmLookFor
		if cold || t.spec.PullBranch() != "" {
			wait = coldLookFor
		}
		l := look{repo: repo, deadline: time.Now().Add(wait), answered: make(chan struct{}), done: make(chan error, 1)}
		looks = append(looks, l)
		worth, err := tracker.WorthAsking(ctx, repo, cold && t.remembers)
		if !worth {
			close(l.answered)
			l.done <- err
			continue
		}
		t.asides.Go(func() {
			err := panics.Catch(func() error { return t.askHost(ctx, tracker, l) })
			if panics.Is(err) {
				t.crashed(err)
			}
			l.done <- err
		})
	}
	return looks
}

func (t *turn) askHost(ctx context.Context, tracker git.Tracker, l look) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpFor)
	defer cancel()
	var stale bool
	repo, err := t.repo(ctx, l.repo.URL)
	if err == nil {
		stale, err = tracker.Stale(ctx, repo)
	}
	close(l.answered)
	if err != nil || !stale {
		return err
	}
	return tracker.Update(ctx, repo)
}

// wait reports why the repository's branches are not known to be current, if they are not.
func (l look) wait() error {
	select {
	case <-l.answered:
	case <-time.After(max(time.Until(l.deadline), time.Millisecond)):
		return fmt.Errorf("its host is slow to answer: %w", context.DeadlineExceeded)
	}
	return <-l.done
}

// followBranches brings the working tree to what people have pushed, unless that would lose work, and tells the agent.
func (t *turn) followBranches(ctx context.Context, p *prompt.Builder, looks []look) error {
	if len(looks) == 0 {
		return nil
	}
	lasting, err := t.lastingTurn(ctx)
	if err != nil {
		return err
	}
	defer t.worker.Grant(t.ownGrant(ctx))()
	for _, l := range looks {
		if err := l.wait(); err != nil && ctx.Err() == nil {
			t.log.Warn("cannot see where a repository's branches are", "repository", l.repo.URL, "err", err)
			p.BranchesUnknown(l.repo.URL)
		}
		moves, err := t.tracker().Follow(ctx, l.repo, t.boundedShell, lasting, t.firstSeq)
		if err != nil {
			return err
		}
		for _, move := range moves {
			p.BranchMoved(l.repo.URL, move)
		}
	}
	return t.followHead(ctx, p)
}

// lastingTurn gives the first event of the newest turn whose effects the working tree and the memory still have.
func (t *turn) lastingTurn(ctx context.Context) (int64, error) {
	last, err := t.Store.EffectiveTurns(ctx, t.row.ID, 1)
	if err != nil || len(last) == 0 {
		return 0, err
	}
	if t.row.LostSeq > 0 {
		return min(last[0].FirstSeq, t.row.LostSeq-1), nil
	}
	return last[0].FirstSeq, nil
}

// followHead says whether the working tree has the commit that the message is about. With no branch to follow, as
// on a fork's pull request, it first brings the tree to that commit.
func (t *turn) followHead(ctx context.Context, p *prompt.Builder) error {
	w := t.subject()
	i := slices.IndexFunc(t.agent.Repos, func(r git.Repo) bool { return r.Is(w.URL) })
	if i < 0 || w.Commit == "" {
		return nil
	}
	repo := t.agent.Repos[i]
	if t.spec.PullBranch() == "" {
		outcome, err := t.tracker().Pin(ctx, repo, t.boundedShell, w.Commit)
		if err != nil {
			return err
		}
		p.Pinned(outcome)
	}
	p.Head(w, repo.Has(ctx, t.boundedShell, w.Commit))
	return nil
}

func (t *turn) boundedShell(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, catchUpFor)
	defer cancel()
	return t.worker.Shell(ctx, args...)
}
