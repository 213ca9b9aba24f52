package trigger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riverqueue/river"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/domain/forge"
	"parley/internal/pipeline/forgetext"
	"parley/internal/surface"
)

const (
	// gatherFor is how long a failed check waits for others, and how often it then looks at those that still run.
	gatherFor = 30 * time.Second
	// gatherAtMost bounds the wait for checks that still run.
	gatherAtMost = 10 * time.Minute

	// A run is told of up to maxChecks checks, and gets logEnd bytes of the first maxLogs logs.
	maxChecks = 20
	maxLogs   = 5
	logEnd    = 5 << 10
	// logsFor leaves a job the time to begin the run.
	logsFor = 12 * time.Second

	// agentBranches begins the names of the conversations' own branches. Each pull request that a conversation follows
	// comes from one.
	agentBranches = "parley/"
)

// errUnwanted means that a firing starts nothing, now that more is known.
var errUnwanted = errors.New("the trigger does not want it")

// gather looks up what a failed check's delivery leaves out, and applies the filters that need it. It then stores the
// firing that begins the run. That firing's key is the commit's, so only one of a commit's checks can store it.
func (t *Triggers) gather(ctx context.Context, f Firing) error {
	if wait := gatherFor - time.Since(f.At); wait > 0 {
		return river.JobSnooze(min(wait, gatherFor))
	}
	c := f.Cause
	app := t.Apps.Get()[c.App].Surface
	host, isForge := app.(surface.Forge)
	tracer, traces := app.(surface.CommitTracer)
	if !isForge || !traces {
		return errUnwanted
	}
	url, commit := c.Post.Work.URL, c.Post.Work.Commit
	checks, err := host.Checks(ctx, url, commit)
	if err != nil {
		return err
	}
	failed := wantedChecks(checks, c.Checks, forge.Failed)
	if len(failed) == 0 {
		return errUnwanted
	}
	if len(wantedChecks(checks, c.Checks, forge.Pending)) > 0 && time.Since(f.At) < gatherAtMost {
		return river.JobSnooze(gatherFor)
	}
	origin, err := tracer.Trace(ctx, url, commit, c.Branch)
	if err != nil {
		return err
	}
	if err := t.place(ctx, host, c, origin); err != nil {
		return err
	}
	if !c.SuitsOrigin() {
		return errUnwanted
	}
	f.Comment = f.Comment && origin.Pull != 0
	c.Title = t.headline(c.Occurrence, failed)
	c.Post.About = c.Title + "\n\n" + t.describeChecks(ctx, host, url, failed)
	c.Gathering = false
	c.Subject = ""
	return t.react(ctx, fmt.Sprint(c.App, "/", url, " ", commit, " ", c.Branch, "/", c.Trigger), f.Agent, f.Run)
}

func wantedChecks(all []forge.Check, names agent.Patterns, state forge.CheckState) []forge.Check {
	return slices.DeleteFunc(slices.Clone(all), func(c forge.Check) bool {
		return c.Own || c.State != state || !names.Match(c.Name)
	})
}

// place gives a cause its branch, its author and its pull request. The run gets no branch of theirs to push to, and
// nothing fires for an agent's own branch, so that no run can set off the next.
func (t *Triggers) place(ctx context.Context, host surface.Forge, c *agent.Cause, origin forge.Origin) error {
	if origin.Branch == "" && origin.Pull == 0 || strings.HasPrefix(origin.Branch, agentBranches) {
		return errUnwanted
	}
	post := &c.Post
	c.Branch = origin.Branch
	post.Sender = origin.By
	post.Work.Ref = "refs/heads/" + origin.Branch
	if origin.Pull != 0 {
		pull, err := host.PullRequest(ctx, forge.Item{Repository: post.Work.URL, Number: origin.Pull})
		if err != nil {
			return err
		}
		if pull.Commit != post.Work.Commit {
			return errUnwanted
		}
		post.Address = pull.Address
		post.Work.Ref = fmt.Sprintf("refs/pull/%d/head", pull.Number)
		post.Work.Number = pull.Number
		post.Work.Title = forgetext.Name(pull.Title, t.Masker)
		post.Work.Base = pull.Base
		post.Work.Fork = pull.Fork || origin.Branch == ""
		if post.Work.Fork {
			c.Branch = ""
			post.Sender = pull.Author
		}
	}
	c.Login = post.Sender.Name
	return nil
}

func (t *Triggers) headline(o chat.Occurrence, failed []forge.Check) string {
	var names []string
	for _, check := range failed {
		names = append(names, forgetext.Name(check.Name, t.Masker))
	}
	where := forgetext.Name(o.Branch, t.Masker)
	if number := o.Post.Work.Number; number != 0 {
		where = fmt.Sprint("#", number)
	}
	listed := chat.Clip(strings.Join(names, ", "), 200)
	return fmt.Sprintf("%s: %s failed on %s at %.12s", o.Repository, listed, where, o.Post.Work.Commit)
}

func (t *Triggers) describeChecks(ctx context.Context, host surface.Forge, url string, failed []forge.Check) string {
	return forgetext.Failures{
		From: host, Repository: url, Masker: t.Masker, Log: t.Log,
		Listed: maxChecks, Logs: maxLogs, LogBytes: logEnd, Within: logsFor,
	}.Describe(ctx, failed)
}
