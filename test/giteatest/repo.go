package giteatest

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Repo is a private repository whose default branch is main.
type Repo struct {
	// URL is what git clones. Dir is a clone that may push, in which Run runs.
	URL, Dir string

	server *Server
	home   string
}

// NewRepo makes an empty repository in Org.
func (s *Server) NewRepo(name string) *Repo {
	s.t.Helper()
	s.API(http.MethodPost, "/orgs/"+Org+"/repos",
		fmt.Sprintf(`{"name": %q, "private": true, "default_branch": "main"}`, name))
	r := &Repo{URL: s.URL + "/" + Org + "/" + name + ".git", Dir: s.t.TempDir(), server: s, home: s.t.TempDir()}
	signIn, err := url.Parse(s.URL)
	must(s.t, err)
	signIn.User = url.UserPassword(User, s.token)
	must(s.t, os.WriteFile(filepath.Join(r.home, ".git-credentials"), []byte(signIn.String()+"\n"), 0o600))
	r.Run("git config --global credential.helper store; git init -q -b main; git remote add origin " + r.URL)
	return r
}

// Run runs a bash script in the clone, with none of this machine's git settings. The script must succeed.
func (r *Repo) Run(script string) string {
	t := r.server.t
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir = r.Dir
	cmd.Env = []string{
		"PATH=/usr/bin:/bin", "HOME=" + r.home, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
	}
	if r.server.CAFile != "" {
		cmd.Env = append(cmd.Env, "GIT_SSL_CAINFO="+r.server.CAFile)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// TrackLFS makes later commits keep the files that match a pattern in the LFS store.
func (r *Repo) TrackLFS(pattern string) {
	r.server.t.Helper()
	r.Run("git lfs install; git lfs track '" + pattern + "'")
}

// Push writes files, by their paths, commits every change in the clone and pushes it. It returns the commit's id.
func (r *Repo) Push(files map[string]string) string {
	t := r.server.t
	t.Helper()
	for name, content := range files {
		path := filepath.Join(r.Dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	r.Run("git add -A; git commit -qm change; git push -q origin HEAD")
	return r.Run("git rev-parse HEAD")
}
