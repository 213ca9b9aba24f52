package surfacetest

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
)

// SamplePath gives the place of a service's public payloads and schemas, which are kept beside the project.
func SamplePath(name string) string {
	return filepath.Join(projectRoot(), "../shared/samples", name)
}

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
	paths, _ := filepath.Glob(SamplePath(service + "/*.json"))
	if len(paths) == 0 {
		t.Skipf("the %s payloads and schemas are not beside the project", service)
	}
	all := map[string]gjson.Result{}
	for _, path := range paths {
		if name, _, _ := strings.Cut(filepath.Base(path), "."); name != "openapi" && !strings.Contains(path, ".schema.") {
			data, _ := os.ReadFile(path)
			all[name] = gjson.ParseBytes(data)
		}
	}
	return all
}

var schemas struct {
	sync.Mutex
	*jsonschema.Compiler
}

// Validate fails the test for JSON that breaks a schema, given as "FILE#POINTER". Without the samples it checks nothing.
func (f *Fake) Validate(schema, text string) {
	file, pointer, _ := strings.Cut(schema, "#")
	if _, err := os.Stat(SamplePath(file)); err != nil {
		return
	}
	schemas.Lock()
	defer schemas.Unlock()
	if schemas.Compiler == nil {
		schemas.Compiler = jsonschema.NewCompiler()
	}
	compiled, err := schemas.Compile(SamplePath(file) + "#" + pointer)
	value, readErr := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err = cmp.Or(err, readErr); err == nil {
		err = compiled.Validate(value)
	}
	if err != nil {
		f.Violation("%.500s breaks %s: %.1500v", text, schema, err)
	}
}
