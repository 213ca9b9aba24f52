package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/internal/app/client"
	"parley/internal/app/resource"
	"parley/internal/runtime/claude"
	"parley/test/gittest"
)

// buildPatience is longer than the usual, since a build may pull a large image on a busy machine.
const buildPatience = 5 * time.Minute

// awaitBuilds waits until there are that many environments and each has a last build, or until one has failed.
func (r *rig) awaitBuilds(count int) []resource.Environment {
	r.Helper()
	remote := client.NewLocal(filepath.Join(r.server.Dir, "data"))
	unfinished := func(e resource.Environment) bool { return e.Building || e.LastBuild == nil }
	deadline := time.Now().Add(buildPatience)
	for {
		listed, err := remote.Environments(r.Context())
		r.must(err)
		all := listed.Environments
		complete := len(all) == count || slices.ContainsFunc(all, resource.Environment.Failed)
		if complete && !slices.ContainsFunc(all, unfinished) {
			return all
		}
		if time.Now().After(deadline) {
			r.Fatalf("the builds do not end:\n%s", r.parley("environments"))
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// fails runs a command that must fail, and returns all that it printed.
func (r *rig) fails(args ...string) string {
	r.Helper()
	out, err := r.server.Command(args...).CombinedOutput()
	if err == nil {
		r.Errorf("parley %s worked:\n%s", strings.Join(args, " "), out)
	}
	return string(out)
}

func (r *rig) wantNoText(got string, pieces ...string) {
	r.Helper()
	for _, piece := range pieces {
		if strings.Contains(got, piece) {
			r.Errorf("%q is in %.2000q", piece, got)
		}
	}
}

const buildSecret = "dummy-build-secret-0123456789"

// built is a server whose agent's setup runs the repository's build.sh, and the id of its environment.
type built struct {
	*rig
	host *gittest.Host
	id   string
}

func newBuilt(t *testing.T) built {
	host := gittest.New(t)
	b := built{host: host}
	b.setScript("echo the first build")
	b.rig = newRig(t, claude.Name, setUp{agent: fmt.Sprintf(
		"repos: [{url: %q, token: %s}]\n    setup: bash build.sh\n    secrets: {TEST_KEY: %s}",
		host.URL, gittest.Token, buildSecret)})
	b.id = b.awaitBuilds(1)[0].ID
	return b
}

// setScript pushes a new build.sh, and returns the commit.
func (b built) setScript(script string) string {
	return b.host.Run("cd ../seed; cat > build.sh <<'END'\n" + script + "\nEND\n" +
		"git add .; git commit -qm script; git push -q ../app.git trunk; git rev-parse HEAD")
}

const failingScript = `seq -f 'line %g.' 100; echo "key $TEST_KEY"; printf '\033]0;title\a'; ` +
	`echo '` + hostile + `'; exit 3`

func TestBUILD9BUILD10BUILD11AFailedBuildIsShownWithItsLogUntilARebuildWorks(t *testing.T) {
	t.Parallel()
	b := newBuilt(t)
	good := b.host.Run("git rev-parse trunk")
	row := regexp.MustCompile(b.id + ` +echo +tree +ready +(now|.* ago) +[\d.]+ \w?B +\d{4}-.* [\d.]+m?s +` + b.host.URL)
	if list := b.parley("environments"); !row.MatchString(list) {
		t.Errorf("the list is\n%s", list)
	}
	b.wantText(b.parley("doctor"), "ok    build/echo")

	b.setScript(failingScript)
	rebuilt := b.fails("environments", "rebuild", b.id)
	b.wantText(rebuilt, "line 1.", "line 100.", "exit status 3\n", "the last good base", "trunk "+good)
	b.wantText(b.parley("environments"), " failed ", "environments show "+b.id)
	shown := b.parley("environments", "show", b.id)
	b.wantText(shown, "line 1.", "line 100.")
	b.wantText(b.parley("audit"), "rebuild", b.id)

	b.must(b.server.Stop())
	doctor := b.fails("doctor")
	b.wantText(doctor, "FAIL  build/echo", "| line 100.", "the last good base", "parley environments rebuild "+b.id)
	b.wantNoText(doctor, "line 50.")
	b.wantNoText(rebuilt+shown+doctor, buildSecret, "\x1b")

	// The server tries again when it starts. A rebuild must not take that build's outcome for its own.
	b.setScript("sleep 2; exit 4")
	served := b.host.Served.Load()
	b.start()
	b.until("the build has read the branch", func() bool {
		return b.host.Served.Load() > served && strings.Contains(b.parley("environments"), " building ")
	})
	mended := b.setScript("echo mended")
	out, err := b.server.Command("environments", "rebuild", b.id).Output()
	b.must(err)
	b.wantText(string(out), "ready", "trunk "+mended, "mended")
	b.wantText(b.parley("doctor"), "ok    build/echo")
	b.wantText(b.fails("environments", "rebuild", "nothing"), `no environment has the id "nothing"`)
}

func TestBUILD12OnlyAnAdminSeesOrRebuildsAnEnvironment(t *testing.T) {
	t.Parallel()
	b := newBuilt(t)
	token := func(flags string) string {
		out, err := b.server.Command(strings.Fields("token create " + flags)...).Output()
		b.must(err)
		return strings.TrimSpace(string(out))
	}
	b.parley("users", "set", "olga", "--role", "admin")
	tokens := []struct {
		whose, secret string
		status        int
	}{
		{"an operator", token("--scope read,write,operate"), http.StatusForbidden},
		{"a former admin", token("--scope admin --user olga"), http.StatusForbidden},
		{"an admin", token("--scope admin --name granted"), http.StatusOK},
	}
	b.parley("users", "set", "olga", "--role", "operator")
	for _, held := range tokens {
		remote, err := client.Remote{Address: b.server.URL, Token: held.secret}.Client()
		b.must(err)
		_, listErr := remote.Environments(t.Context())
		_, showErr := remote.Environment(t.Context(), b.id)
		_, rebuildErr := remote.RebuildEnvironment(t.Context(), b.id)
		for _, err := range []error{listErr, showErr, rebuildErr} {
			if b.statusOf(err) != held.status {
				t.Errorf("%s gets %v, want the status %d", held.whose, err, held.status)
			}
		}
	}
	rebuilds := regexp.MustCompile(`.* rebuild .*`).FindAllString(b.parley("audit"), -1)
	if len(rebuilds) != 1 || !strings.Contains(rebuilds[0], "granted") {
		t.Errorf("the audit log has %q", rebuilds)
	}
}

func (r *rig) statusOf(err error) int {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Status
	}
	r.must(err)
	return http.StatusOK
}

func TestBUILD9BUILD10TheConsoleRebuildsAnEnvironmentAndShowsItsLog(t *testing.T) {
	t.Parallel()
	b := newBuilt(t)
	owner := newBrowser(t)
	owner.open(regexp.MustCompile(`http://\S+/sign-in/\w+`).FindString(b.server.Log()))
	owner.tabTo("[name=name]")
	owner.keys("ana\r")
	owner.tabTo(`#side a[href="/environments"]`)
	owner.keys("\r")
	owner.sees(b.host.URL)
	owner.has(".badge.good")

	b.setScript(failingScript)
	owner.tabTo("main form button")
	owner.keys("\r")
	owner.sees("line 100.")
	owner.sees(hostile)
	owner.has(".badge.bad")
	b.wantNoText(owner.eval("document.body.innerHTML"), buildSecret)
	owner.look("environment")
	owner.open(b.server.URL + "/environments")
	owner.sees("the last good base")
	owner.look("environments")
}
