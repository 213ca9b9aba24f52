package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"parley/internal/domain/chat"
)

// workflowPaths hold what a forge runs, with the repository's secrets, as soon as it is pushed.
var workflowPaths = []string{
	".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".gitlab-ci.yml", "bitbucket-pipelines.yml",
}

const (
	// maxWorkflows is how many files one approval can name.
	maxWorkflows = 20
	// maxWorkflowListing bounds what git prints about the workflow files of one push.
	maxWorkflowListing = 1 << 20
	// maxWorkflowDiff is how much of the change an approval has.
	maxWorkflowDiff = 32 << 10
)

// Workflows is what a push would change of the workflow files.
type Workflows struct {
	Files []string
	Diff  string
	// ByHost is true if Parley found no change of the agent's, and the host has refused the push for these files.
	ByHost bool
}

var errManyWorkflows = fmt.Errorf("the push changes over %d workflow files, which is too many for one approval; "+
	"push fewer at a time", maxWorkflows)

// version is a file's content at a path. The blob of a deleted file is none.
type version struct{ path, blob string }

// workflowsChangedBy finds the workflow files to which an update's new commits give content of their own. Each commit
// counts, and not only the last, since a later push could put a branch on any of them.
func (v view) workflowsChangedBy(ctx context.Context, u Update) (Workflows, error) {
	if u.Deletes() {
		return Workflows{}, nil
	}
	// A pull request's ref may be a stranger's, so only the branches and tags vouch for a commit.
	fresh := append(not(v.mirroredTips()...), u.New)
	written, err := v.workflowsWrittenBy(ctx, fresh)
	if err != nil || len(written) == 0 {
		return Workflows{}, err
	}
	known, err := v.knownWorkflows(ctx, u)
	if err != nil {
		return Workflows{}, err
	}
	var files []string
	for _, w := range written {
		if !slices.Contains(known, w) {
			files = append(files, w.path)
		}
	}
	slices.Sort(files)
	files = slices.Compact(files)
	if len(files) == 0 {
		return Workflows{}, nil
	}
	if len(files) > maxWorkflows {
		return Workflows{}, errManyWorkflows
	}
	diff, cut, err := v.workflowLog(ctx, fresh, maxWorkflowDiff, "--patch", "--text", "--reverse", "--format=commit %h")
	if cut {
		diff += "\n[The rest is left out.]"
	}
	return Workflows{Files: files, Diff: strings.ToValidUTF8(diff, "\ufffd")}, err
}

// knownWorkflows lists what a rebase, an amendment or a squash can carry over: the files that the ref and its base
// branches have, and those of the commits that the update replaces.
func (v view) knownWorkflows(ctx context.Context, u Update) (known []version, err error) {
	tips := v.bases(u.Ref)
	if old := orEmpty(u.Old); old != "" {
		tips = append(tips, old)
		known, err = v.workflowsWrittenBy(ctx, append(not(u.New), old))
		if err != nil {
			return nil, err
		}
	}
	for _, tip := range tips {
		args := append([]string{"ls-tree", "-r", "-z", tip, "--"}, workflowPaths...)
		listed, _, err := v.feedUpTo(ctx, nil, maxWorkflowListing, args...)
		if err != nil {
			return nil, err
		}
		for entry := range strings.SplitSeq(listed, "\x00") {
			// An entry is "MODE TYPE BLOB\tPATH".
			if about, path, ok := strings.Cut(entry, "\t"); ok {
				known = append(known, version{path, about[strings.LastIndex(about, " ")+1:]})
			}
		}
	}
	return known, nil
}

// workflowsWrittenBy lists each workflow file in which a commit differs from all its parents.
func (m mirror) workflowsWrittenBy(ctx context.Context, commits []string) (written []version, err error) {
	listed, cut, err := m.workflowLog(ctx, commits, maxWorkflowListing, "--raw", "--no-abbrev", "-z", "--format=")
	if err != nil {
		return nil, err
	}
	if cut {
		return nil, errManyWorkflows
	}
	// Each file has the field ":MODES BLOBS STATUS", in which the new blob is the last, and then its path.
	fields := strings.Split(listed, "\x00")
	for i := 0; i+1 < len(fields); i++ {
		if about := strings.Fields(fields[i]); len(about) >= 5 && about[0][0] == ':' {
			i++
			written = append(written, version{fields[i], about[len(about)-2]})
		}
	}
	return written, nil
}

func (m mirror) workflowLog(
	ctx context.Context, commits []string, limit int64, options ...string,
) (text string, cut bool, err error) {
	log := []string{"log", "--stdin", "--full-history", "--root", "-c", "--no-renames"}
	return m.feedUpTo(ctx, commits, limit, slices.Concat(log, options, []string{"--"}, workflowPaths)...)
}

// feedUpTo is feed for an output that the agent can make as long as it likes.
func (m mirror) feedUpTo(
	ctx context.Context, lines []string, limit int64, args ...string,
) (text string, cut bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cmd := m.command(ctx, args...)
	cmd.Stdin = asLines(lines)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return "", false, err
	}
	if err := cmd.Start(); err != nil {
		return "", false, err
	}
	read, readErr := io.ReadAll(io.LimitReader(out, limit+1))
	if int64(len(read)) > limit {
		stop()
		_ = cmd.Wait() // it was stopped on purpose
		return string(read[:limit]), true, nil
	}
	waitErr := cmd.Wait()
	return string(read), false, errors.Join(readErr, waitErr)
}

// hostWorkflowRefusal matches what GitHub says to an app's, an OAuth app's or a person's token.
var hostWorkflowRefusal = regexp.MustCompile("^refusing to allow .* to create or update workflow `(.+)` without ")

// workflowRefusal is a host's refusal of a workflow file, in plain words.
type workflowRefusal struct{ file string }

func (e workflowRefusal) Error() string {
	return fmt.Sprintf("GitHub counts %s as changed by this push, and the token may not change workflow files. "+
		"If you did not change it, rebase onto the newest base branch and push again. Otherwise leave the change out "+
		"and tell the person, since the owner would have to give the token the Workflows permission", chat.Clip(e.file, 200))
}

// inPlainWords is the error for the reason that a host gave for refusing a push.
func inPlainWords(reason string) error {
	if m := hostWorkflowRefusal.FindStringSubmatch(reason); m != nil {
		return workflowRefusal{file: m[1]}
	}
	return errors.New(reason)
}
