package environment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/lib/panics"
	"parley/internal/store"
	"parley/internal/workspace/base"
)

// buildFor bounds one build.
const buildFor = 90 * time.Minute

// buildJob builds an environment, for as long as the row has its claim.
type buildJob struct {
	Environment string `json:"environment"`
	Build       string `json:"build"`
	// Wanted is true if someone waits for the build. Otherwise the job first looks whether one is due.
	Wanted bool `json:"wanted,omitempty"`
	// Retry makes a build due if the last one failed.
	Retry bool `json:"retry,omitempty"`
}

func (buildJob) Kind() string { return "build_environment" }

// build is one buildJob at work.
type build struct {
	*Manager
	job   buildJob
	row   row
	agent agent.Agent
	began store.Time
	// tried is the digest of the build's settings.
	tried string
	log   buildLog
}

// errNotDue means that a background build has found nothing to do.
var errNotDue = errors.New("the base is up to date")

func (m *Manager) runBuild(ctx context.Context, job buildJob) error {
	defer m.buildEnded.Set(struct{}{})
	b := &build{Manager: m, job: job, began: store.Now()}
	err := panics.Catch(func() error { return b.run(ctx) })
	if err == nil || errors.Is(err, errOvertaken) {
		return nil
	}
	for {
		endErr := b.giveUp(ctx, err)
		if endErr == nil || ctx.Err() != nil {
			return endErr
		}
		// Threads wait for as long as the claim stands, so the write is tried until a full disk or an outage is over.
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// giveUp ends the claim of a build that has made no base. It does so even when the server is stopping, so that another
// node can take the build over.
func (b *build) giveUp(ctx context.Context, cause error) error {
	obsolete := errors.Is(cause, errObsolete)
	err := b.Store.Write(context.WithoutCancel(ctx), func(writing context.Context, tx *store.Tx) error {
		if obsolete || errors.Is(cause, errNotDue) || ctx.Err() != nil {
			return tx.DropBuild(writing, b.job.Environment, b.job.Build)
		}
		return b.fail(writing, tx, cause)
	})
	if err != nil || !obsolete {
		return err
	}
	return b.queueAgain(ctx)
}

// queueAgain has the environment built in the background, if that is due.
func (b *build) queueAgain(ctx context.Context) error {
	r, err := b.read(ctx, b.job.Environment)
	if store.NotFound(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return b.claim(ctx, r, buildJob{Retry: true})
}

func (b *build) run(ctx context.Context) error {
	if err := b.readClaimed(ctx); err != nil {
		return err
	}
	share := b.share()
	select {
	case share <- struct{}{}:
		defer func() { <-share }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := b.readClaimed(ctx); err != nil {
		return err
	}
	var configured bool
	if b.agent, configured = b.Agents.Get()[b.row.Agent]; !configured {
		return errors.New("the agent is no longer configured")
	}
	b.began = store.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, buildFor, fmt.Errorf("it did not end within %s", buildFor))
	defer cancel()
	ctx, abandon := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer abandon(nil)
	watching.Go(func() { abandon(b.watchSettings(ctx)) })

	var err error
	if b.row.subject.Root != nil {
		err = b.buildRoot(ctx, *b.row.subject.Root)
	} else {
		err = b.buildTree(ctx, *b.row.subject.Tree)
	}
	if err != nil && errors.Is(context.Cause(ctx), errObsolete) {
		return errObsolete
	}
	return err
}

func (b *build) readClaimed(ctx context.Context) (err error) {
	b.row, err = b.read(ctx, b.job.Environment)
	if store.NotFound(err) || err == nil && b.row.Build != b.job.Build {
		return errOvertaken
	}
	return err
}

func (b *build) share() chan struct{} {
	switch {
	case b.row.subject.Root != nil:
		return b.roots
	case b.job.Wanted:
		return b.awaitedTrees
	default:
		return b.backgroundTrees
	}
}

// begin says that the build is running. From then on, whoever needs the environment waits for this build.
func (b *build) begin(ctx context.Context) error {
	stage := store.SetBuildStageParams{ID: b.row.ID, Build: b.job.Build, Stage: running, ClaimedAt: store.Now()}
	return b.Store.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		held, err := tx.SetBuildStage(ctx, stage)
		if err == nil && held == 0 {
			return errOvertaken
		}
		return err
	})
}

// keep stores a draft, and makes it the environment's base in place of the last.
func (b *build) keep(ctx context.Context, draft *base.Draft, folders []string, has content) error {
	encoded, err := json.Marshal(has)
	if err != nil {
		return err
	}
	id, err := draft.Keep(ctx, folders, func(ctx context.Context, tx *store.Tx, id base.ID) error {
		replaced, err := b.end(ctx, tx, "")
		if err != nil {
			return err
		}
		built := store.SetEnvironmentBaseParams{
			ID: b.row.ID, Base: string(id), Content: string(encoded), BuiltAt: store.Now(),
		}
		if err := tx.SetEnvironmentBase(ctx, built); err != nil {
			return err
		}
		if replaced == "" {
			return nil
		}
		return base.Retire(ctx, tx, base.ID(replaced))
	})
	if err != nil {
		return fmt.Errorf("store the base: %w", err)
	}
	b.Log.Info("a base is built", "agent", b.row.Agent, "environment", b.row.ID, "base", id)
	return nil
}

// maxFailure bounds the line that says why a build failed.
const maxFailure = 1000

func (b *build) fail(ctx context.Context, tx *store.Tx, cause error) error {
	tx.After(func() {
		b.Log.Warn("a build failed; `parley environments` has its log",
			"agent", b.row.Agent, "environment", b.job.Environment, "err", cause)
	})
	_, err := b.end(ctx, tx, chat.Clip(b.Masker.Mask(cause.Error()), maxFailure))
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// end records the build, and returns the base that the environment has had until now.
func (b *build) end(ctx context.Context, tx *store.Tx, failure string) (string, error) {
	had, err := tx.EndBuild(ctx, store.EndBuildParams{
		ID: b.job.Environment, Build: b.job.Build, Tried: b.tried, BeganAt: b.began, EndedAt: store.Now(),
		Failure: store.Text(failure), Log: store.Text(b.log.masked(b.Masker)),
	})
	if store.NotFound(err) {
		return "", errOvertaken
	}
	return had, err
}
