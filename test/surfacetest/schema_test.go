package surfacetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parley/test/webtest"
)

// verdicts has tests that use a schema, each with what it must be reported as.
var verdicts = map[string]struct {
	want string
	test func(*testing.T)
}{
	"valid":   {"PASS", func(t *testing.T) { Bubble(t, validating("present.json", `"text"`)) }},
	"invalid": {"FAIL", func(t *testing.T) { Bubble(t, validating("present.json", `1`)) }},
	"absent":  {"SKIP", func(t *testing.T) { Bubble(t, validating("absent.json", `1`)) }},
	"unended": {"FAIL", validating("absent.json", `1`)},
	"skipped": {"SKIP", func(t *testing.T) { Bubble(t, func(t *testing.T) { t.SkipNow() }) }},
	"failed": {"FAIL", func(t *testing.T) {
		Bubble(t, func(t *testing.T) {
			validating("absent.json", `1`)(t)
			t.Fail()
		})
	}},
}

func validating(file, text string) func(*testing.T) {
	return func(t *testing.T) {
		dir := t.TempDir()
		schema := []byte(`{"$defs":{"word":{"type":"string"}}}`)
		if err := os.WriteFile(filepath.Join(dir, "present.json"), schema, 0o600); err != nil {
			t.Fatal(err)
		}
		f := NewFake(t, webtest.InMemory)
		f.UseSchema(filepath.Join(dir, file))
		f.Validate("/$defs/word", text)
	}
}

// The test runs itself as a child process, since only that shows how a test is reported.
func TestATestThatValidatedNothingDoesNotPass(t *testing.T) {
	const inChild = "SURFACETEST_CHILD"
	if os.Getenv(inChild) != "" {
		for name, c := range verdicts {
			t.Run(name, c.test)
		}
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", t.Name())
	child.Env = []string{inChild + "=1", "TMPDIR=" + t.TempDir()}
	report, _ := child.CombinedOutput() // some of the child's tests are meant to fail
	for name, c := range verdicts {
		if !strings.Contains(string(report), "--- "+c.want+": "+t.Name()+"/"+name+" ") {
			t.Errorf("%s is not reported as %s in:\n%s", name, c.want, report)
		}
	}
}
