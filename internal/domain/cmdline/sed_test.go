package cmdline_test

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/domain/cmdline"
)

// GNU sed's --sandbox refuses a script that runs a command or names a file, and so does neither.
func TestGRANT2SedFindsNoCommandInAScriptThatIsCovered(t *testing.T) {
	runs := func(script string) bool {
		command := exec.Command("sed", "--sandbox", "-n", "-e", script)
		command.Env = []string{"LC_ALL=C"}
		// Many scripts have other errors.
		said, _ := command.CombinedOutput()
		return strings.Contains(string(said), "disabled in sandbox mode")
	}
	if !runs("e") {
		t.Skip("there is no GNU sed")
	}
	pieces := rapid.SampledFrom([]string{
		"s/a/b/", "s/", "s,", "y/", "/", "/", ",", `\`, "[", "]", "[^", "[:alpha:]", "[.", ".]", ":", ";", ";", " ", "\n",
		"{", "}", "!", "#", "1", "a", "i", "b", "p", "g", "I", "e", "e", "w x",
	})
	var tried int
	rapid.Check(t, func(t *rapid.T) {
		for range rounds {
			script := strings.Join(rapid.SliceOfN(pieces, 1, 12).Draw(t, "script"), "")
			if !strings.ContainsAny(script, "ew") || !covered("sed -n -e "+quoted(script), cmdline.Beginning{"sed"}) {
				continue
			}
			tried++
			if runs(script) {
				t.Fatalf("%q is covered", script)
			}
		}
	})
	if tried < 10 {
		t.Errorf("only %d scripts were covered", tried)
	}
}
