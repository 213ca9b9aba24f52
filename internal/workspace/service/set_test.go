package service_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"parley/internal/domain/recipe"
	"parley/internal/workspace/sandbox"
	"parley/internal/workspace/sandbox/bwrap"
	"parley/internal/workspace/sandbox/landlock"
	"parley/internal/workspace/sandbox/unconfined"
	"parley/internal/workspace/service"
	"parley/test/sandboxtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// never is a timeout that no test could wait out.
const never = time.Hour

// rig is a box with its services.
type rig struct {
	*testing.T
	box *countingBox
	set *service.Set
}

// countingBox counts the programs that are started.
type countingBox struct {
	sandbox.Box
	starts atomic.Int64
}

func (b *countingBox) Start(ctx context.Context, c sandbox.Command) (sandbox.Process, error) {
	b.starts.Add(1)
	return b.Box.Start(ctx, c)
}

func newRig(t *testing.T, s sandbox.Sandbox, dir string) rig {
	box := &countingBox{Box: sandboxtest.Open(t, s, sandbox.Spec{Dir: dir})}
	r := rig{T: t, box: box, set: service.New(box)}
	t.Cleanup(r.set.Stop)
	return r
}

func bubblewrap(t *testing.T) sandbox.Sandbox {
	s, err := bwrap.New()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func inEachSandbox(t *testing.T, test func(rig)) {
	t.Parallel()
	for name, open := range map[string]func(*testing.T) sandbox.Sandbox{
		"bubblewrap": bubblewrap,
		"none":       func(*testing.T) sandbox.Sandbox { return unconfined.Sandbox{} },
		"landlock": func(t *testing.T) sandbox.Sandbox {
			s, err := landlock.New()
			if err != nil {
				t.Skipf("this kernel will not do: %v", err)
			}
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, open(t), ""))
		})
	}
}

func inBubblewrap(t *testing.T) rig {
	t.Parallel()
	return newRig(t, bubblewrap(t), "")
}

func (r rig) shell(script string) string {
	r.Helper()
	return sandboxtest.Shell(r.T, r.box.Box, script)
}

func (r rig) want(script, want string) {
	r.Helper()
	if got := r.shell(script); got != want {
		r.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func (r rig) up(services ...recipe.Service) {
	r.Helper()
	if failures := r.set.Ensure(r.Context(), services); len(failures) > 0 {
		r.Fatalf("got %+v", failures)
	}
}

func (r rig) failure(s recipe.Service) service.Failure {
	r.Helper()
	failures := r.set.Ensure(r.Context(), []recipe.Service{s})
	if len(failures) != 1 {
		r.Fatalf("got %+v", failures)
	}
	return failures[0]
}

// noting is a service that notes its starts and its graceful stops in NAME.notes, and dies once NAME.die exists.
func noting(name string) recipe.Service {
	run := `trap 'sleep 0.1; echo stop >>NAME.notes; echo bye; rm NAME.up; exit' TERM
		echo start >>NAME.notes; echo hello >&2; touch NAME.up
		until [[ -e NAME.die ]]; do sleep 0.05 2>/dev/null & wait; done; rm NAME.die NAME.up`
	return recipe.Service{
		Name: name, Dir: ".", Run: strings.ReplaceAll(run, "NAME", name), Ready: "test -e " + name + ".up", Timeout: never,
	}
}

func TestENV7ServicesStartTogetherOnceAndStopGracefully(t *testing.T) {
	inEachSandbox(t, func(r rig) {
		// Each is ready only when the other runs.
		a, b := noting("a"), noting("b")
		a.Ready, b.Ready = b.Ready, a.Ready
		r.up(a, b)
		before := r.box.starts.Load()
		r.up(a, b)
		if r.box.starts.Load() != before {
			r.Error("a program was started while all services ran")
		}
		r.set.Stop()
		r.want("cat a.notes b.notes "+r.set.LogPath("a"), "start\nstop\nstart\nstop\nhello\nbye")
		r.up(a, b)
		r.want("cat a.notes", "start\nstop\nstart")
	})
}

func TestENV7AServiceIsStartedAgainWhenItHasDiedOrChanged(t *testing.T) {
	r := inBubblewrap(t)
	dying, changed, removed := noting("dying"), noting("changed"), noting("removed")
	r.up(dying, changed, removed)
	r.shell("touch dying.die; while test -e dying.up; do sleep 0.01; done")
	changed.Run += " # other"
	sandboxtest.Eventually(t, "it runs again", func() bool {
		r.set.Ensure(t.Context(), []recipe.Service{dying, changed})
		return r.shell("cat dying.notes") == "start\nstart"
	})
	r.want("cat changed.notes removed.notes", "start\nstop\nstart\nstart\nstop")
}

func TestENV7AServiceMayPutItselfInTheBackground(t *testing.T) {
	inEachSandbox(t, func(r rig) {
		r.shell("mkdir app")
		s := noting("daemon")
		r.box.Setenv("DAEMON=" + s.Run)
		s.Run = `setsid bash -c "$DAEMON" </dev/null >/dev/null 2>&1 &`
		s.Dir = "app"
		r.up(s)
		r.up(s)
		r.set.Stop()
		r.want("cat app/daemon.notes", "start\nstop")
	})
}

func TestENV8AServiceThatEndsFailsAtOnceWithTheEndOfItsLog(t *testing.T) {
	inEachSandbox(t, func(r rig) {
		s := recipe.Service{Name: "db", Run: "seq 5000; echo no such folder >&2; exit 3", Ready: "false", Timeout: never}
		got := r.failure(s)
		isEnd := strings.HasPrefix(got.Log, "4982\n") && strings.HasSuffix(got.Log, "5000\nno such folder")
		if got.Name != "db" || got.Cause != "ended with exit status 3" || !isEnd || got.Repeated {
			r.Errorf("got %+v", got)
		}
		if got := r.failure(s); !got.Repeated {
			r.Errorf("the second time: got %+v", got)
		}
		s.Run = "true"
		if got := r.failure(s); got.Cause != "ended, and left nothing running" || got.Repeated {
			r.Errorf("got %+v", got)
		}
		s.Dir = "missing"
		if got := r.failure(s); !strings.HasPrefix(got.Cause, "could not be started") {
			r.Errorf("got %+v", got)
		}
	})
}

func TestENV8AServiceThatIsNeverReadyIsWaitedForOnlyOnce(t *testing.T) {
	r := inBubblewrap(t)
	s := noting("slow")
	s.Ready = "echo >>checks; echo not yet; test -e done"
	s.Timeout = 2 * time.Second
	want := service.Failure{Name: "slow", Cause: "was not ready within 2s; its check said: not yet", Log: "hello"}
	if got := r.failure(s); got != want {
		t.Errorf("got %+v", got)
	}
	r.shell("rm checks")
	if got := r.failure(s); !got.Repeated || !strings.HasPrefix(got.Cause, "is still not ready") {
		t.Errorf("got %+v", got)
	}
	r.want("wc -l <checks; touch done", "1")
	r.up(s)
	r.want("cat slow.notes", "start")
}

func TestENV8AServiceThatFailedAndThenHangsIsNotWaitedOut(t *testing.T) {
	r := inBubblewrap(t)
	s := recipe.Service{Name: "db", Run: "mkdir first && exit 1; sleep 900", Ready: "sleep 900", Timeout: never}
	r.failure(s)
	if got := r.failure(s); got.Cause != "is still not ready" {
		t.Errorf("got %+v", got)
	}
}

func TestENV8TheEarlyEndOfAServiceWithoutACheckIsReported(t *testing.T) {
	r := inBubblewrap(t)
	s := noting("web")
	s.Ready = ""
	r.up(s)
	r.shell("touch web.die")
	var failures []service.Failure
	sandboxtest.Eventually(t, "its end is noticed", func() bool {
		failures = r.set.Ensure(t.Context(), []recipe.Service{s})
		return len(failures) > 0
	})
	if got := failures[0]; !strings.HasSuffix(got.Cause, "and was started again") || got.Log != "hello" {
		t.Errorf("got %+v", got)
	}
}

func TestENV7AStoppedTurnLeavesAServiceStarting(t *testing.T) {
	r := inBubblewrap(t)
	s := noting("db")
	s.Ready = "touch checked; test -e done"
	ctx, stop := context.WithCancel(t.Context())
	failures := make(chan []service.Failure)
	go func() { failures <- r.set.Ensure(ctx, []recipe.Service{s}) }()
	r.shell("until test -e checked -a -e db.up; do sleep 0.01; done")
	stop()
	if got := <-failures; got != nil {
		t.Errorf("got %+v", got)
	}
	r.shell("touch done")
	r.up(s)
	r.want("cat db.notes", "start")
}

func TestENV7ALogIsBoundedAndKeepsItsEnd(t *testing.T) {
	inEachSandbox(t, func(r rig) {
		const lines = 500000
		run := fmt.Sprintf(`seq %d; printf 'caf\xe9\0 \\n %%%%s'; sleep 900`, lines)
		log := r.set.LogPath("loud")
		r.up(recipe.Service{Name: "loud", Run: run, Ready: "grep -qa caf " + log, Timeout: never})
		r.want("tail -n 2 "+log, strconv.Itoa(lines)+"\ncaf\xe9 \\n %s")
		r.want("cd "+filepath.Dir(log)+"; ls; find . -size +1024k", "loud.log\nloud.log.1")
		// No line is lost where one file ends and the next begins.
		r.want(fmt.Sprintf(`cat %s.1 %[1]s | sed '1d;$d' | awk 'NR > 1 && $1 != last + 1; {last = $1}'`, log), "")
		r.want("find . ~ -name '*.log*'", "")
	})
}

func TestENV8ALogsEndHasNoPartOfALine(t *testing.T) {
	r := inBubblewrap(t)
	got := r.failure(recipe.Service{Name: "a", Run: "printf %03000d 1; echo; echo last", Ready: "false", Timeout: never})
	if got.Log != "…\nlast" {
		t.Errorf("got %q", got.Log)
	}
}

func TestENV7PostgreSQLStopsCleanlyAndComesUpAfterAKill(t *testing.T) {
	t.Parallel()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 {
		t.Fatal("PostgreSQL is not installed; run `make test`")
	}
	boxes, dir := bubblewrap(t), t.TempDir()
	open := func() rig {
		r := newRig(t, boxes, dir)
		r.box.Setenv("PATH="+found[0]+":/usr/bin:/bin", "PGDATA=db", "PGHOST=localhost", "PGDATABASE=postgres")
		return r
	}
	r := open()
	r.shell("initdb --no-sync; echo fsync=off >>db/postgresql.conf")
	for i, run := range []string{"postgres -k /tmp", "pg_ctl start -o '-k /tmp'"} {
		db := recipe.Service{Name: "db", Run: run, Ready: "pg_isready", Timeout: time.Minute}
		r.up(db)
		r.shell(fmt.Sprintf("psql -c 'create table t%d as select 42'", i))
		r.box.Close()

		// The file that the kill left must not name a thread of the next first process, which has fewer than 16.
		r = open()
		r.want("echo $(($(head -1 db/postmaster.pid) > 16))", "1")
		r.up(db)
		r.want(fmt.Sprintf("psql -Atc 'table t%d'", i), "42")
		r.set.Stop()
		r.want("pg_controldata | grep -c 'shut down$'; ls db/*.pid 2>/dev/null; true", "1")
	}
}
