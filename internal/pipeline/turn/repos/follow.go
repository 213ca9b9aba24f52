package repos

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/internal/gateway/git"
	"parley/internal/lib/panics"
	"parley/internal/pipeline/prompt"
)

const (
	// warmCheckFor is how long a warm turn's first words wait for a host to say where its branches are.
	warmCheckFor = time.Second
	// coldCheckFor is the same for a turn that starts its agent, or is about a pull request.
	coldCheckFor = 15 * time.Second
	// catchUpFor bounds fetching and checking out what people have pushed.
	catchUpFor = 5 * time.Minute
)

// Check is a question to one repository's host, which is asked while the rest of the prompt is written.
type Check struct {
	repo     git.Repo
	deadline time.Time
	// answered is closed when the host has answered or failed. done then gives the end of any fetch that it led to.
	answered chan struct{}
	done     chan error
}

// Start describes how a turn began.
type Start struct {
	// Cold is true if the turn started its agent, and Resumed if that agent also reopened its memory.
	Cold, Resumed bool
	// Go runs a task beside the turn, which waits for the task before it ends. The task returns a caught panic, or nil.
	Go func(task func() error)
}

// BeginChecks begins to ask each repository's host what people have done, where that is worth the wait.
// A check that outlasts its deadline goes on, so that the next turn can follow what it finds.
func (r *Repos) BeginChecks(ctx context.Context, start Start) (checks []Check) {
	tracker := r.tracker()
	wait := warmCheckFor
	// Someone who has taken the work may push to a branch that the conversation has never pushed to.
	handedOut := len(r.HandedOut) > 0
	if start.Cold || handedOut || r.Spec.PullBranch() != "" || r.Spec.Message().IsFollowUp() {
		wait = coldCheckFor
	}
	for _, repo := range r.Guard.Repos() {
		if err := tracker.Adopt(ctx, repo, r.shell); err != nil {
			r.Log.Warn("cannot read a checkout's branches", "repository", repo.URL, "err", err)
		}
		c := Check{repo: repo, deadline: time.Now().Add(wait), answered: make(chan struct{}), done: make(chan error, 1)}
		checks = append(checks, c)
		worth, err := tracker.WorthAsking(ctx, repo, start.Resumed || handedOut)
		if !worth {
			close(c.answered)
			c.done <- err
			continue
		}
		start.Go(func() error {
			err := panics.Catch(func() error { return r.askHost(ctx, tracker, c) })
			c.done <- err
			if panics.Is(err) {
				return err
			}
			return nil
		})
	}
	return checks
}

func (r *Repos) askHost(ctx context.Context, tracker git.Tracker, c Check) error {
	ctx, cancel := context.WithTimeout(ctx, catchUpFor)
	defer cancel()
	var stale bool
	repo, err := r.WithToken(ctx, c.repo.URL)
	if err == nil {
		stale, err = tracker.Stale(ctx, repo)
	}
	close(c.answered)
	if err != nil || !stale {
		return err
	}
	return tracker.Update(ctx, repo)
}

// wait reports why the repository's branches are not known to be current, if they are not.
func (c Check) wait() error {
	select {
	case <-c.answered:
		return <-c.done
	case <-time.After(max(time.Until(c.deadline), time.Millisecond)):
		return fmt.Errorf("its host is slow to answer: %w", context.DeadlineExceeded)
	}
}

// Follow brings the working tree to what people have pushed, unless that would lose work, and tells the agent. The
// worker must have a grant for git. lostSeq is where the turns begin that the working tree has lost, or 0.
func (r *Repos) Follow(ctx context.Context, p *prompt.Builder, checks []Check, lostSeq int64) (moved bool, _ error) {
	lasting, err := r.lastingTurn(ctx, lostSeq)
	if err != nil {
		return false, err
	}
	for _, c := range checks {
		if r.findTipOnly(ctx, c.repo) {
			p.HistoryMissing(c.repo.URL)
		}
		if err := c.wait(); err != nil && ctx.Err() == nil {
			r.Log.Warn("cannot see where a repository's branches are", "repository", c.repo.URL, "err", err)
			p.BranchesUnknown(c.repo.URL)
		}
		moves, err := r.tracker().Follow(ctx, c.repo, r.shell, lasting)
		if err != nil {
			return moved, err
		}
		for _, move := range moves {
			moved = true
			p.BranchMoved(c.repo.URL, move)
		}
	}
	return moved, r.followHead(ctx, p)
}

// lastingTurn gives the first event of the newest turn whose effects the working tree and the memory still have.
func (r *Repos) lastingTurn(ctx context.Context, lostSeq int64) (int64, error) {
	last, err := r.Store.EffectiveTurns(ctx, r.Spec.Conversation.ID, 1)
	if err != nil || len(last) == 0 {
		return 0, err
	}
	if lostSeq > 0 {
		return min(last[0].FirstSeq, lostSeq-1), nil
	}
	return last[0].FirstSeq, nil
}

// followHead says whether the working tree has the commit that the message is about. With no branch to follow, as
// on a fork's pull request, it first brings the tree to that commit.
func (r *Repos) followHead(ctx context.Context, p *prompt.Builder) error {
	subject, all := r.Spec.Message().Work, r.Guard.Repos()
	i := slices.IndexFunc(all, func(repo git.Repo) bool { return repo.Is(subject.URL) })
	if i < 0 || subject.Commit == "" {
		return nil
	}
	if r.Spec.PullBranch() == "" {
		outcome, err := r.tracker().Pin(ctx, all[i], r.shell, subject.Commit)
		if err != nil {
			return err
		}
		p.Pinned(outcome)
	}
	p.Head(subject, all[i].Has(ctx, r.shell, subject.Commit), r.Spec.Conversation.OneShot)
	return nil
}

func (r *Repos) shell(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, catchUpFor)
	defer cancel()
	return r.Worker.Shell(ctx, args...)
}
