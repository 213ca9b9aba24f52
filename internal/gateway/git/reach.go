package git

import (
	"bufio"
	"context"
	"maps"
	"slices"
	"strings"
)

// refs maps the names of refs to the ids that they point at.
type refs map[string]string

func (r refs) ids() []string { return slices.Collect(maps.Values(r)) }

// parseRefs reads lines that each have an id and a name.
func parseRefs(listed string) refs {
	all := refs{}
	for line := range strings.Lines(listed) {
		fields := strings.Fields(line)
		if len(fields) == 2 {
			all[fields[1]] = fields[0]
		}
	}
	return all
}

// served names the parts of the mirror that a refresh has just made current. The mirror also keeps the pull
// requests that other conversations are on, and those may have been purged since.
func (r Repo) served() []string {
	names := []string{"refs/heads", "refs/tags"}
	if r.extraHead() {
		names = append(names, r.Head)
	}
	return names
}

// refs lists the refs that are served.
func (m mirror) refs(ctx context.Context) (refs, error) {
	args := append([]string{"for-each-ref", "--format=%(objectname) %(refname)"}, m.served()...)
	listed, err := output(m.command(ctx, args...))
	return parseRefs(listed), err
}

// tips lists the objects that everything served is reached from.
func (m mirror) tips(ctx context.Context) ([]string, error) {
	all, err := m.refs(ctx)
	if err != nil {
		return nil, err
	}
	// HEAD may be detached, or lead nowhere.
	head, err := output(m.command(ctx, "rev-list", "--no-walk", "--ignore-missing", "HEAD", "--"))
	return append(all.ids(), strings.Fields(head)...), err
}

// feed runs git with these lines as its input.
func (m mirror) feed(ctx context.Context, lines []string, args ...string) (string, error) {
	cmd := m.command(ctx, args...)
	cmd.Stdin = asLines(lines)
	return output(cmd)
}

func asLines(lines []string) *strings.Reader {
	if len(lines) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(lines, "\n") + "\n")
}

// not turns ids into the arguments that leave them and their history out of a walk. It skips empty ones.
func not(ids ...string) (args []string) {
	for _, id := range ids {
		if id != "" {
			args = append(args, "^"+id)
		}
	}
	return args
}

// kinds gives the type of each of these objects that exists.
func (m mirror) kinds(ctx context.Context, ids []string) (map[string]string, error) {
	listed, err := m.feed(ctx, ids, "cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")
	kinds := map[string]string{}
	for line := range strings.Lines(listed) {
		id, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
		if kind != "missing" {
			kinds[id] = kind
		}
	}
	return kinds, err
}

// unreached picks the objects that the tips do not lead to, whether or not the mirror still stores them.
func (m mirror) unreached(ctx context.Context, ids, tips []string) (map[string]bool, error) {
	left := map[string]bool{}
	for _, id := range ids {
		left[id] = true
	}
	for _, tip := range tips {
		delete(left, tip)
	}
	if len(left) == 0 || len(tips) == 0 {
		return left, nil
	}
	kinds, err := m.kinds(ctx, slices.Collect(maps.Keys(left)))
	if err != nil {
		return nil, err
	}
	var commits []string
	others := map[string]bool{}
	for id, kind := range kinds {
		delete(left, id)
		if kind == "commit" {
			commits = append(commits, id)
		} else {
			others[id] = true
		}
	}
	if len(commits) > 0 {
		beyond, err := m.feed(ctx, append(commits, not(tips...)...), "rev-list", "--stdin")
		if err != nil {
			return nil, err
		}
		for id := range strings.FieldsSeq(beyond) {
			if kinds[id] != "" {
				left[id] = true
			}
		}
	}
	if len(others) > 0 {
		if err := m.crossOff(ctx, others, tips); err != nil {
			return nil, err
		}
	}
	maps.Copy(left, others)
	return left, nil
}

// crossOff deletes from sought each object that the tips lead to. Git has no exact test for a tree or a blob but
// to walk them all, so the walk ends as soon as nothing is left to find.
func (m mirror) crossOff(ctx context.Context, sought map[string]bool, tips []string) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	walk := m.command(ctx, "rev-list", "--objects", "--in-commit-order", "--no-object-names", "--stdin")
	walk.Stdin = asLines(tips)
	listed, err := walk.StdoutPipe()
	if err != nil {
		return err
	}
	if err := walk.Start(); err != nil {
		return err
	}
	lines := bufio.NewScanner(listed)
	for len(sought) > 0 && lines.Scan() {
		delete(sought, lines.Text())
	}
	if len(sought) > 0 {
		return walk.Wait()
	}
	stop()
	_ = walk.Wait() // the walk was told to end
	return nil
}
