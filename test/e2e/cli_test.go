package e2e

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"parley/internal/runtime/claude"
	"parley/test/runtimetest"
	"parley/test/sandboxtest"
	"parley/test/scripted"
	"parley/test/slacktest"
)

func TestCommandLine(t *testing.T) {
	t.Parallel()
	model := scripted.New(scripted.Obey)
	t.Cleanup(model.Close)
	workspace := slacktest.New()
	t.Cleanup(workspace.Close)
	narrow := workspace.Install("narrow")
	narrow.Scopes = strings.Replace(workspace.Install("echo").Scopes, "files:write,", "", 1)
	binary, _ := exec.LookPath("parley")
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BIN", filepath.Dir(binary))
			env.Setenv("PATH", filepath.Dir(binary)+":/usr/bin:/bin")
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("DATA", filepath.Join(env.WorkDir, ".local/share/parley"))
			env.Setenv("PINNED", filepath.Dir(filepath.Dir(runtimetest.Program(t, claude.Release))))
			env.Setenv("MODEL", model.URL)
			env.Setenv("SLACK", workspace.APIURL)
			env.Setenv("KEY", scripted.Key)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			l, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return err
			}
			env.Setenv("LISTEN", l.Addr().String())
			return l.Close()
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// await GLOB waits for a file.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				sandboxtest.Eventually(t, args[0]+" exists", func() bool {
					found, _ := filepath.Glob(ts.MkAbs(args[0]))
					return len(found) > 0
				})
			},
			// capture NAME FILE PATTERN sets a variable to the pattern's group.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				m := regexp.MustCompile(args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
				if m == nil {
					ts.Fatalf("no match for %s", args[2])
				}
				ts.Setenv(args[0], m[1])
			},
			// fill FILE writes a text that is over the limit.
			"fill": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), make([]byte, 300<<10), 0o600))
			},
		},
	})
}
