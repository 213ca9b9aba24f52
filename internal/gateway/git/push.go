package git

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
)

const (
	// maxPush is what the common hosts take.
	maxPush = 2 << 30
	// incoming begins the name of a folder that holds one push's objects, so that none gets into the mirror.
	incoming = "incoming-"
	// maxRefusal bounds the reason that git shows for a ref.
	maxRefusal = 2000
)

// listForPush offers only as much of the protocol as push speaks.
func (q request) listForPush() error {
	all, err := q.refs(q.ctx)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		all = refs{"capabilities^{}": none}
	}
	// A thin pack could copy from an object that the mirror stores and must not serve.
	abilities := "\x00report-status delete-refs ofs-delta no-thin"
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprint(q.w, packet(all[name]+" "+name+abilities+"\n"))
		abilities = ""
	}
	fmt.Fprint(q.w, flush)
	return nil
}

func (q request) push() error {
	updates, err := readUpdates(q.r.Body)
	if err != nil {
		fmt.Fprint(q.w, packet("ERR "+err.Error()))
		return nil
	}
	// Git probes with an empty push before a large one.
	if len(updates) == 0 {
		return nil
	}
	if q.quarantine, err = os.MkdirTemp(q.dir, incoming); err != nil {
		return err
	}
	defer os.RemoveAll(q.quarantine)
	if slices.ContainsFunc(updates, func(u Update) bool { return !u.Deletes() }) {
		if err := q.receivePack(); err != nil {
			fmt.Fprint(q.w, packet("ERR the push is over 2 GiB, or has objects that `git fsck` refuses"))
			return err
		}
	}
	return q.applyAll(updates)
}

// receivePack checks the objects of a push, and stores them in the quarantine.
func (q request) receivePack() error {
	unpack := q.command(q.ctx, "index-pack", "--stdin", "--strict", fmt.Sprint("--max-input-size=", maxPush))
	unpack.Stdin = q.r.Body
	if _, err := output(unpack); err != nil {
		_, _ = io.CopyN(io.Discard, q.r.Body, maxPush) // git reads no answer until it has sent all
		return err
	}
	return nil
}

// applyAll tries each update, and tells git what became of it.
func (q request) applyAll(updates []Update) error {
	var names []string
	for _, u := range updates {
		names = append(names, u.Ref)
	}
	v, viewErr := q.Tracker.update(q.ctx, q.Repo, names...)
	v.mirror = q.mirror
	var report strings.Builder
	report.WriteString(packet("unpack ok\n"))
	for _, u := range updates {
		refusal := errUnreachable
		if viewErr == nil {
			refusal = q.apply(v, u)
		}
		if refusal == nil {
			report.WriteString(packet("ok " + u.Ref + "\n"))
			continue
		}
		reason := chat.Clip(strings.Join(strings.Fields(refusal.Error()), " "), maxRefusal)
		report.WriteString(packet("ng " + u.Ref + " " + reason + "\n"))
	}
	fmt.Fprint(q.w, report.String(), flush)
	return viewErr
}

var (
	errUnreachable = errors.New("the repository's host is down, or does not let Parley push")
	errUnchecked   = errors.New("the push could not be checked, so it was not made")
	errMoved       = errors.New("someone has moved the ref; fetch first")
	errIncomplete  = errors.New("the push needs objects that it does not bring and the repository does not have")
)

// apply checks one update, has it decided, and makes it. An error's text goes to the agent.
func (q request) apply(v view, u Update) error {
	own := q.Tracker.OwnBranch
	verdict := u.judge(own, v.defaultBranch)
	if verdict == deny {
		return fmt.Errorf("Parley never pushes to the default branch; push to %s", own) //nolint:staticcheck // a name
	}
	if orEmpty(u.Old) != v.refs[u.Ref] {
		return errMoved
	}
	needed, complete, err := q.neededBy(u)
	if err != nil {
		q.fail(err)
		return errUnchecked
	}
	if !complete {
		return errIncomplete
	}
	c, loss, err := v.weigh(q.ctx, u, own)
	if err != nil {
		q.fail(err)
		return errUnchecked
	}
	push := Push{Update: u, Own: verdict == allow, Loss: loss}
	push.Workflows, err = v.workflowsChangedBy(q.ctx, u)
	if errors.Is(err, errManyWorkflows) {
		return err
	}
	if err != nil {
		q.fail(err)
		return errUnchecked
	}
	if err := q.Permit(q.ctx, q.Repo, push); err != nil {
		return err
	}
	if err := q.uploadFor(u, needed); err != nil {
		return err
	}
	err = q.send(push, c)
	if refusal, ok := errors.AsType[workflowRefusal](err); ok && q.AppToken && len(push.Workflows.Files) == 0 {
		// GitHub has its own idea of what a push changes.
		push.Workflows = Workflows{Files: []string{refusal.file}, ByHost: true}
		if err := q.Permit(q.ctx, q.Repo, push); err != nil {
			return err
		}
		return q.send(push, c)
	}
	return err
}

// send makes a permitted update, and records it.
func (q request) send(push Push, c change) error {
	sender := q
	if len(push.Workflows.Files) > 0 {
		repo, revoke, err := q.ForWorkflows(q.ctx, q.Repo)
		if err != nil {
			return err
		}
		defer revoke()
		sender.Repo = repo
	}
	// The history stays locked from the push until it is recorded, or a fetch would take the push for a person's.
	refusal := errUnchecked
	err := q.Tracker.edit(q.ctx, q.Repo, func(h *History) (bool, error) {
		refusal = sender.forward(push.Update)
		if refusal == nil {
			h.recordPush(c, q.Tracker.Turn)
		}
		return refusal == nil, nil
	})
	q.fail(err)
	return refusal
}

// neededBy lists the objects that an update adds. complete is true if each came with the push, or is one that is
// served. Otherwise a push could put a purged object back in reach by naming it.
func (q request) neededBy(u Update) (objects []string, complete bool, err error) {
	if u.Deletes() {
		return nil, true, nil
	}
	tips, err := q.tips(q.ctx)
	if err != nil {
		return nil, false, err
	}
	needed, err := q.feed(q.ctx, append(not(tips...), u.New), "rev-list", "--objects", "--no-object-names", "--stdin")
	if err != nil {
		return nil, false, err
	}
	find := q.command(q.ctx, "cat-file", "--buffer", "--batch-check=%(objectname)")
	find.Env = append(find.Env, "GIT_ALTERNATE_OBJECT_DIRECTORIES=")
	find.Stdin = strings.NewReader(needed)
	found, err := output(find)
	if err != nil {
		return nil, false, err
	}
	var borrowed []string
	for line := range strings.Lines(found) {
		if id, missing := strings.CutSuffix(line, " missing\n"); missing {
			borrowed = append(borrowed, id)
		}
	}
	unreached, err := q.unreached(q.ctx, borrowed, tips)
	return strings.Fields(needed), len(unreached) == 0, err
}

var rejection = regexp.MustCompile(`(?m)^!\t.*\t\[.*?\] \((.*)\)$`)

// forward makes one update, if the ref is still where it was when the update was weighed.
func (q request) forward(u Update) error {
	lease := "--force-with-lease=" + u.Ref + ":" + orEmpty(u.Old)
	said, err := output(q.command(q.ctx, "push", "--porcelain", lease, "--", q.URL, orEmpty(u.New)+":"+u.Ref))
	if m := rejection.FindStringSubmatch(said); m != nil {
		return inPlainWords(m[1])
	}
	if err != nil {
		q.fail(err)
		return errUnreachable
	}
	return nil
}
