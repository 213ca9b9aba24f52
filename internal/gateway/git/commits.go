package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

const (
	// maxListed bounds one list of commits.
	maxListed = 1000
	// maxPatches is how many of a list's newest commits get a patch id, which takes a diff of each.
	maxPatches = 100
)

// commits lists the history of tip, newest first, less that of the others. An empty or unknown tip has none.
func (m mirror) commits(ctx context.Context, tip string, others ...string) (all []Commit, err error) {
	if tip == "" {
		return nil, nil
	}
	const format = "--format=%H%x00%<(100,trunc)%ae%x00%at%x00%<(40,trunc)%an%x00%<(100,trunc)%s"
	walk := append(not(others...), tip)
	listed, err := m.feed(ctx, walk, "rev-list", "--ignore-missing", "--no-commit-header", format,
		fmt.Sprint("--max-count=", maxListed), "--stdin")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(listed) {
		fields := strings.Split(line, "\x00")
		if len(fields) != 5 {
			return nil, fmt.Errorf("git described a commit as %.200q", line)
		}
		id, email, date := fields[0], fields[1], fields[2]
		author, subject := strings.TrimSpace(fields[3]), strings.TrimSpace(fields[4])
		all = append(all, Commit{
			ID:    id,
			Stamp: fmt.Sprintf("%.10x", sha256.Sum256([]byte(email+date+subject))),
			title: fmt.Sprintf("%.12s %s (%s)", id, subject, author),
		})
	}
	if len(all) == 0 {
		return nil, nil
	}
	patches, err := m.patchIDs(ctx, idsOf(all[:min(len(all), maxPatches)]))
	if err != nil {
		return nil, err
	}
	for i, c := range all {
		all[i].Patch = patches[c.ID]
	}
	return all, nil
}

// maxBrought bounds the commits that are recorded for one move. A push cannot drop an older one without these.
const maxBrought = 100

// broughtBy lists the newest commits that a move put on a ref. A rewind brings only its tip.
func (m mirror) broughtBy(ctx context.Context, from, to string) ([]string, error) {
	limit := fmt.Sprint("--max-count=", maxBrought)
	listed, err := m.feed(ctx, append(not(from), to), "rev-list", "--ignore-missing", limit, "--stdin")
	if err != nil {
		return nil, err
	}
	if listed == "" {
		return []string{to}, nil
	}
	return strings.Fields(listed), nil
}

// patchIDs gives the id of each commit's change. A merge, a first commit and an empty one have none.
func (m mirror) patchIDs(ctx context.Context, commits []string) (map[string]string, error) {
	diff := m.command(ctx, "diff-tree", "--stdin", "--patch", "--full-index", "--unified=1")
	diff.Stdin = asLines(commits)
	patches, err := diff.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := diff.Start(); err != nil {
		return nil, err
	}
	digest := m.command(ctx, "patch-id", "--stable")
	digest.Stdin = patches
	listed, err := output(digest)
	patches.Close()
	diffErr := diff.Wait()
	// Each line has a patch's id and then its commit's.
	return parseRefs(listed), errors.Join(err, diffErr)
}
