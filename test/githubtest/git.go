package githubtest

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"parley/test/gittest"
)

// UseGit moves the repository to a real git host, which then takes the app's tokens and is the site in Options.
// Heads, diffs, conflicts and merges come from git, and a push causes its webhooks. Call it before anything is opened.
func (g *GitHub) UseGit(host *gittest.Host) {
	g.site = &site{t: g.T, root: filepath.Dir(host.Dir)}
	g.site.alias(filepath.Base(strings.TrimSuffix(host.Dir, ".git")), Repository)
	g.Options.URL = strings.TrimSuffix(host.URL, "/"+filepath.Base(host.Dir))
	g.history = g.site.open(Repository)
	g.branches = g.history.branches()
	host.Grants = g.Grants
	host.Receive = g.receive
}

// site is the folder of a git host.
type site struct {
	t    testing.TB
	root string
}

func (s *site) dir(fullName string) string { return filepath.Join(s.root, fullName+".git") }

func (s *site) must(err error) {
	if err != nil {
		s.t.Errorf("githubtest: %v", err)
	}
}

func (s *site) alias(existing, fullName string) {
	s.must(os.MkdirAll(filepath.Dir(s.dir(fullName)), 0o700))
	if _, err := os.Stat(s.dir(fullName)); err != nil {
		s.must(os.Symlink(s.dir(existing), s.dir(fullName)))
	}
}

func (s *site) create(fullName string) *bare {
	s.must(os.MkdirAll(s.dir(fullName), 0o700))
	(&bare{site: s, dir: s.dir(fullName)}).git("", "init", "--quiet", "--bare", "--initial-branch=trunk")
	return s.open(fullName)
}

// guardWorkflows is the hook that refuses a new commit to a workflow file. git hands it the request's headers.
const guardWorkflows = `#!/bin/sh
[ -n "$HTTP_X_LACKS_WORKFLOWS" ] || exit 0
file=$(git log --format= --name-only "$3" --not --all -- .github/workflows 2>/dev/null | head -1)
[ -z "$file" ] || { echo "workflow file <$file>" >&2; exit 1; }
`

func (s *site) open(fullName string) *bare {
	hooks := filepath.Join(s.dir(fullName), "hooks")
	s.must(os.MkdirAll(hooks, 0o700))
	s.must(os.WriteFile(filepath.Join(hooks, "update"), []byte(guardWorkflows), 0o700))
	return &bare{site: s, dir: s.dir(fullName)}
}

// receive serves a push. One that has none of the app's tokens is Ana's.
func (g *GitHub) receive(w http.ResponseWriter, r *http.Request, git http.Handler) {
	_, password, _ := r.BasicAuth()
	by := Ana
	g.With(func() {
		t := g.tokens[password]
		if t == nil {
			return
		}
		by = App
		if t.permissions["workflows"] != "write" {
			r.Header.Set("X-Lacks-Workflows", "1")
		}
	})
	answer := httptest.NewRecorder()
	git.ServeHTTP(answer, r)
	g.With(func() {
		for _, repo := range g.repos {
			repo.notice(by)
		}
		g.deliverLater()
	})
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = w.Write(inGitHubsWords(answer.Body.Bytes()))
}

var refusedWorkflow = regexp.MustCompile(`workflow file <(.*)>`)

// inGitHubsWords gives the hook's refusal as the ref's own status, where GitHub has it. The report is in band 1.
func inGitHubsWords(answer []byte) []byte {
	refused := refusedWorkflow.FindSubmatch(answer)
	if refused == nil {
		return answer
	}
	var report []byte
	for _, p := range packets(answer) {
		if p[0] == 1 {
			report = append(report, p[1:]...)
		}
	}
	reason := fmt.Appendf(nil,
		"refusing to allow a GitHub App to create or update workflow `%s` without `workflows` permission", refused[1])
	reworded := []byte{1}
	for _, p := range packets(report) {
		reworded = append(reworded, packet(bytes.Replace(p, []byte("hook declined"), reason, 1))...)
	}
	return append(packet(append(reworded, "0000"...)), "0000"...)
}

func packet(data []byte) []byte { return fmt.Appendf(nil, "%04x%s", len(data)+4, data) }

// packets reads up to the first flush.
func packets(stream []byte) (all [][]byte) {
	for len(stream) > 4 {
		size, _ := strconv.ParseInt(string(stream[:4]), 16, 32)
		if size <= 4 {
			break
		}
		all = append(all, stream[4:size])
		stream = stream[size:]
	}
	return all
}

// bare is a history in a real repository.
type bare struct {
	*site
	dir string
}

func (b *bare) try(input string, args ...string) (string, error) {
	cmd := exec.Command("git", args...) //nolint:noctx // a call may come while the test is ending
	cmd.Dir = b.dir
	cmd.Env = []string{"PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"}
	cmd.Stdin = strings.NewReader(input)
	var problem bytes.Buffer
	cmd.Stderr = &problem
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args, err, &problem)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (b *bare) git(input string, args ...string) string {
	out, err := b.try(input, args...)
	b.must(err)
	return out
}

func (b *bare) branches() map[string]string {
	tips := map[string]string{}
	for line := range strings.Lines(b.git("", "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", heads)) {
		fields := strings.Fields(line)
		tips[fields[0]] = fields[1]
	}
	return tips
}

func (b *bare) setRef(ref, commit string) {
	if commit == "" {
		b.git("", "update-ref", "-d", ref)
		return
	}
	b.git("", "update-ref", ref, commit)
}

func (b *bare) setDefault(branch string) { b.git("", "symbolic-ref", "HEAD", heads+branch) }

func (b *bare) has(commit string) bool {
	_, err := b.try("", "cat-file", "-e", commit+"^{commit}")
	return err == nil
}

func (b *bare) commit(by User, parent string, files map[string]string) string {
	const scratch = "refs/scratch"
	var s strings.Builder
	fmt.Fprintf(&s, "commit %s\nmark :1\ncommitter %s <%[2]s@example.com> now\ndata 8\nA change\n", scratch, by)
	if parent != "" {
		fmt.Fprintf(&s, "from %s\n", parent)
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&s, "M 644 inline %s\ndata %d\n%s\n", path, len(files[path]), files[path])
	}
	s.WriteString("\nget-mark :1\n")
	id := b.git(s.String(), "fast-import", "--quiet", "--date-format=now")
	b.setRef(scratch, "")
	return id
}

func (b *bare) diff(base, head string) (all []file) {
	span := base + "..." + head
	names, err := b.try("", "diff", "--no-renames", "--name-status", "-z", span)
	if err != nil || names == "" {
		return nil // the two share no commit, or do not differ
	}
	patches := strings.Split("\n"+b.git("", "diff", "--no-renames", span), "\ndiff --git ")[1:]
	statuses := map[string]string{"A": "added", "D": "removed", "M": "modified", "T": "modified"}
	for entry := range slices.Chunk(strings.Split(strings.TrimSuffix(names, "\x00"), "\x00"), 2) {
		f := file{path: entry[1], status: statuses[entry[0]]}
		if _, hunks, isText := strings.Cut(patches[len(all)], "\n@@ "); isText {
			f.patch = "@@ " + hunks
		}
		all = append(all, f)
	}
	return all
}

func (b *bare) merge(by User, base, head string, keepsHead bool) string {
	tree, err := b.try("", "merge-tree", "--write-tree", base, head)
	if err != nil {
		return ""
	}
	args := []string{"-c", "user.name=" + string(by), "-c", "user.email=merge@example.com", "commit-tree", "-p", base}
	if keepsHead {
		args = append(args, "-p", head)
	}
	return b.git("Merge", append(args, tree)...)
}
