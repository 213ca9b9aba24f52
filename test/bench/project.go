package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// The usual project is made of two real ones that Parley has not been tuned to: the source of Elastic's Beats, and
// the dependencies of an application made by Create React App.
const (
	sourceModule = "github.com/elastic/beats/v7@v7.17.0"
	webManifest  = `{"dependencies": {"react": "18.3.1", "react-dom": "18.3.1", "react-scripts": "5.0.1"}}`
	// npmFlags keep the packages' own scripts from running, since the set-up by hand has no sandbox.
	npmFlags = " --ignore-scripts --no-audit --no-fund --no-update-notifier --logs-max 0 --loglevel error"
)

// project is a repository with its setup script.
type project struct {
	// repo is a bare repository that the benchmark may commit to.
	repo  string
	setup string
	// agent is what the setup script needs of an agent's configuration, each key with a comma after it.
	agent string
}

// shell runs a bash script with the caller's environment and none of the caller's git settings, and gives its output.
func shell(ctx context.Context, dir, script string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-ec", script, "bench"}, args...)...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=bench", "GIT_COMMITTER_NAME=bench", "EMAIL=bench@example.com")
	var complaints strings.Builder
	cmd.Stderr = &complaints
	// An interrupt ends the script's children too, so that none writes to a folder that is being removed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.2000s%.2000s", script, err, complaints.String(), out)
	}
	return strings.TrimSpace(string(out)), nil
}

// ownProject copies the commits of a person's repository, so that the benchmark never writes to it.
func ownProject(ctx context.Context, dir, folder, setup string) (project, error) {
	p := project{repo: filepath.Join(dir, "repo.git"), setup: setup}
	_, err := shell(ctx, ".", `git clone -q --bare --no-local -- "$1" "$2"`, folder, p.repo)
	return p, err
}

// sources are the usual project's parts, as the configured Go module proxy and npm registry gave them.
type sources struct {
	// part is a folder with the module's files, and with the application's manifest and lock file in web.
	part string
	// npmCache has every package of the lock file, so that no setup needs the network.
	npmCache string
}

func fetchSources(ctx context.Context, dir string) (sources, error) {
	s := sources{npmCache: filepath.Join(dir, "npm")}
	const download = `GOMODCACHE=$1 GOFLAGS=-modcacherw go mod download -json "$2"`
	// Outside Parley's own module, the download cannot touch its go.sum.
	said, err := shell(ctx, "/", download, filepath.Join(dir, "modules"), sourceModule)
	if err != nil {
		return s, err
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(said), &module); err != nil {
		return s, err
	}
	s.part = module.Dir
	// With addresses in the lock file, npm finds each package in the cache whichever registry it is set to.
	const install = `chmod -R u+w .; mkdir web; cd web; echo "$2" > package.json; echo node_modules > .gitignore
		npm install --cache "$1" --omit-lockfile-registry-resolved=false` + npmFlags + `
		rm -r node_modules; chmod -R a+rX "$1"`
	_, err = shell(ctx, s.part, install, s.npmCache, webManifest)
	return s, err
}

// project makes a repository of one commit, which has that many copies of the sources in numbered folders.
func (s sources) project(ctx context.Context, dir string, copies int) (project, error) {
	p := project{
		repo:  filepath.Join(dir, "repo.git"),
		setup: fmt.Sprintf(`for web in */web; do (cd $web; npm ci --offline --cache %q%s); done`, s.npmCache, npmFlags),
		agent: fmt.Sprintf("network: [], mounts: [%q],", s.npmCache),
	}
	const commit = `export GIT_DIR=$1; git init -q --bare -b main
		git --work-tree . add -f . 2>&1; part=$(git write-tree); rm "$GIT_DIR/index"
		tree=$(seq -f "040000 tree $part	%g" "$2" | git mktree)
		git update-ref HEAD "$(git commit-tree -m sources "$tree")"; git repack -adq`
	_, err := shell(ctx, s.part, commit, p.repo, fmt.Sprint(copies))
	return p, err
}

// push adds a commit that changes one file.
func (p project) push(ctx context.Context) error {
	const commit = `file=$(date +%s%N | git hash-object -w --stdin)
		tree=$({ git ls-tree HEAD | grep -v '	bench-news$'; echo "100644 blob $file	bench-news"; } | git mktree)
		git update-ref HEAD "$(git commit-tree -m news -p HEAD "$tree")"`
	_, err := shell(ctx, p.repo, commit)
	return err
}
