package githubtest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// memory is a history without git. A file's diff is one hunk, and two changes to one file always conflict.
type memory struct {
	name    string
	refs    map[string]string
	commits map[string]memoryCommit
}

type memoryCommit struct {
	parents []string
	files   map[string]string
}

func newMemory(name string) *memory {
	return &memory{name: name, refs: map[string]string{}, commits: map[string]memoryCommit{}}
}

func (m *memory) branches() map[string]string { return maps.Clone(m.refs) }

func (m *memory) setRef(ref, commit string) {
	branch, isBranch := strings.CutPrefix(ref, heads)
	switch {
	case !isBranch:
	case commit == "":
		delete(m.refs, branch)
	default:
		m.refs[branch] = commit
	}
}

func (*memory) setDefault(string) {}

func (m *memory) has(commit string) bool { return m.commits[commit].files != nil }

func (m *memory) commit(_ User, parent string, files map[string]string) string {
	return m.add(files, parent)
}

func (m *memory) add(files map[string]string, parents ...string) string {
	tree := map[string]string{}
	maps.Copy(tree, m.commits[parents[0]].files)
	maps.Copy(tree, files)
	id := fmt.Sprintf("%.20x", sha256.Sum256(fmt.Append(nil, m.name, len(m.commits))))
	m.commits[id] = memoryCommit{parents: parents, files: tree}
	return id
}

// ancestors begins with the commit itself, and has the nearest first.
func (m *memory) ancestors(commit string) []string {
	all := []string{commit}
	for i := 0; i < len(all); i++ {
		all = append(all, where(m.commits[all[i]].parents, func(p string) bool { return !slices.Contains(all, p) })...)
	}
	return all
}

// parting gives the files where two commits parted.
func (m *memory) parting(base, head string) map[string]string {
	shared := m.ancestors(base)
	for _, commit := range m.ancestors(head) {
		if slices.Contains(shared, commit) {
			return m.commits[commit].files
		}
	}
	return nil
}

func (m *memory) diff(base, head string) (all []file) {
	before, after := m.parting(base, head), m.commits[head].files
	for _, path := range slices.Sorted(maps.Keys(after)) {
		old, existed := before[path]
		switch {
		case !existed:
			all = append(all, file{path: path, status: "added", patch: hunk(old, after[path])})
		case old != after[path]:
			all = append(all, file{path: path, status: "modified", patch: hunk(old, after[path])})
		}
	}
	return all
}

func (m *memory) merge(_ User, base, head string, keepsHead bool) string {
	before, ours := m.parting(base, head), m.commits[base].files
	changed := map[string]string{}
	for path, text := range m.commits[head].files {
		if text == before[path] {
			continue
		}
		if ours[path] != before[path] && ours[path] != text {
			return ""
		}
		changed[path] = text
	}
	if keepsHead {
		return m.add(changed, base, head)
	}
	return m.add(changed, base)
}

// hunk runs from the first line that differs to the last, with three lines around.
func hunk(before, after string) string {
	if strings.Contains(before+after, "\x00") {
		return ""
	}
	old, fresh := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	shorter := min(len(old), len(fresh))
	head, tail := 0, 0
	for head < shorter && old[head] == fresh[head] {
		head++
	}
	for head+tail < shorter && old[len(old)-1-tail] == fresh[len(fresh)-1-tail] {
		tail++
	}
	start, beyond := max(head-3, 0), max(tail-3, 0)
	span := func(lines []string) string {
		return fmt.Sprint(min(start+1, len(lines)), ",", len(lines)-beyond-start)
	}
	out := []string{"@@ -" + span(old) + " +" + span(fresh) + " @@"}
	add := func(mark string, lines []string) {
		for _, line := range lines {
			out = append(out, mark+strings.TrimSuffix(line, "\n"))
		}
	}
	add(" ", old[start:head])
	add("-", old[head:len(old)-tail])
	add("+", fresh[head:len(fresh)-tail])
	add(" ", old[len(old)-tail:len(old)-beyond])
	return strings.Join(out, "\n")
}
