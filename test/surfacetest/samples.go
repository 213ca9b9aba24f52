package surfacetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// SamplePath gives the place of a service's public payloads and schemas, which are kept beside the project.
func SamplePath(name string) string {
	return filepath.Join(projectRoot(), "../shared/samples", name)
}

// ToolPath gives the place of a file that `make test` installs.
func ToolPath(name string) string { return filepath.Join(projectRoot(), ".tools", name) }

// projectRoot is the nearest folder above the test's own that has go.mod.
func projectRoot() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

// Samples reads a service's payloads, by their names. It skips the test if there are none.
func Samples(t *testing.T, service string) map[string]gjson.Result {
	t.Helper()
	paths, _ := filepath.Glob(SamplePath(service + "/*.json"))
	all := map[string]gjson.Result{}
	for _, path := range paths {
		name, rest, _ := strings.Cut(filepath.Base(path), ".")
		if name == "openapi" || strings.HasSuffix(rest, "schema.json") {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[name] = gjson.ParseBytes(data)
	}
	if len(all) == 0 {
		t.Skipf("the %s payloads are not in %s", service, SamplePath(service))
	}
	return all
}

// RequireSamples fails the test unless each name in want has a payload, so that no expectation goes untried.
func RequireSamples(t *testing.T, samples map[string]gjson.Result, want map[string]string) {
	t.Helper()
	for name := range want {
		if !samples[name].Exists() {
			t.Fatalf("the sample %s is missing", name)
		}
	}
}
