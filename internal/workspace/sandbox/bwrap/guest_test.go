package bwrap_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"parley/internal/workspace/sandbox"
	"parley/test/sandboxtest"
)

// asGuest runs a script on a terminal, and returns the words that it printed.
func asGuest(t *testing.T, box sandbox.Box, script string) (string, error) {
	t.Helper()
	terminal, err := box.StartTerminal(t.Context(), sandbox.Guest{
		Program: "/bin/bash", Args: []string{"-c", script}, Size: sandbox.Size{Rows: 30, Columns: 100},
		Omit: func(name, _ string) bool { return name == "HIDDEN" },
	})
	must(t, err)
	defer terminal.Close()
	output, err := io.ReadAll(terminal)
	must(t, err)
	return strings.Join(strings.Fields(string(output)), " "), terminal.Wait()
}

func TestSHELL5AGuestSharesOnlyTheWorkingTree(t *testing.T) {
	for name, fromBase := range map[string]string{"plain": "", "on a base": "rc"} {
		t.Run(name, func(t *testing.T) {
			spec := sandbox.Spec{Dir: t.TempDir(), Login: t.TempDir()}
			if fromBase != "" {
				spec.Base = newBase(t)
			}
			box := sandboxtest.Open(t, boxes(t), spec)
			box.Setenv("HIDDEN=hidden", "SHOWN=shown")
			must(t, box.WriteFile(t.Context(), sandbox.Turn, "abc/payslip.pdf", nil),
				box.WriteFile(t.Context(), sandbox.Turn, ".trust/ca.pem", nil))
			want(t, box, "echo agent | tee shared ~/memory {/tmp,/var/tmp,/dev/shm,/agent/login}/own", "agent")

			for script, wanted := range map[string]string{
				"cat shared; echo guest > theirs":                                                 "agent",
				"ls -A ~; touch ~/own /tmp/guest":                                                 fromBase,
				"find ~/own /tmp /var/tmp /dev/shm /agent/{login,turn} -type f 2>/dev/null; true": "/agent/turn/.trust/ca.pem",
				"echo $HIDDEN $SHOWN; stty size; echo error > /dev/stderr; echo own > /dev/tty":   "shown 30 100 error own",
				"set /proc/[0-9]*; echo $UID sees $# processes":                                   "1000 sees 2 processes",
			} {
				if got, err := asGuest(t, box, script); got != wanted || err != nil {
					t.Errorf("%s: got %q, %v; want %q", script, got, err, wanted)
				}
			}
			if _, err := asGuest(t, box, "sleep 1000 & exit 3"); !errors.Is(err, sandbox.ExitStatus(3)) {
				t.Errorf("the guest ended with %v", err)
			}
			want(t, box, "echo $(cat theirs; ls ~/own /tmp/guest 2>/dev/null)", "guest")
			if left, err := os.ReadDir(spec.HostFolders().Scratch); len(left) > 0 || err != nil {
				t.Errorf("the guests have left %v, %v", left, err)
			}
		})
	}
}
