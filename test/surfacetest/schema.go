package surfacetest

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// absentSchemas holds, by *testing.T, the path of a schema that one of the test's fakes does not have.
var absentSchemas sync.Map

// UseSchema is NeedSchema for the JSON Schema that Validate checks against.
func (f *Fake) UseSchema(path string) (present bool) {
	f.schema = path
	f.schemaAbsent = !f.NeedSchema(path)
	return !f.schemaAbsent
}

// NeedSchema names a file that the fake checks its calls against, and reports whether the file is there.
// Without the file the test still runs, but it cannot pass: Bubble or SkipIfUnchecked must end it as skipped.
func (f *Fake) NeedSchema(path string) (present bool) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	absentSchemas.Store(f.T, path)
	f.T.Cleanup(func() {
		absentSchemas.Delete(f.T)
		if !f.T.Skipped() && !f.T.Failed() {
			f.T.Errorf("no call was checked against %s; use surfacetest.Bubble or SkipIfUnchecked", path)
		}
	})
	return false
}

// SkipIfUnchecked ends a test as skipped if one of its fakes had no schema. A test that has failed stays failed.
func SkipIfUnchecked(t testing.TB) {
	t.Helper()
	if path, absent := absentSchemas.Load(t); absent {
		t.Skipf("the test ran, but no call was checked against a schema: %s is missing", path)
	}
}

// Bubble is synctest.Test followed by SkipIfUnchecked. It also reports a skip, which synctest.Test shows as a pass.
func Bubble(t *testing.T, test func(*testing.T)) {
	t.Helper()
	var inner *testing.T
	synctest.Test(t, func(t *testing.T) {
		inner = t
		test(t)
		SkipIfUnchecked(t)
	})
	if inner.Skipped() {
		t.SkipNow()
	}
}

// compiler keeps each schema for the rest of the run, since some take long to read.
var compiler = struct {
	sync.Mutex
	*jsonschema.Compiler
}{Compiler: newCompiler()}

// newCompiler takes a schema with patterns that Go cannot compile. No value passes such a pattern.
func newCompiler() *jsonschema.Compiler {
	c := jsonschema.NewCompiler()
	c.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		compiled, err := regexp.Compile(pattern)
		if err != nil {
			return regexp.Compile(`[^\s\S]`)
		}
		return compiled, nil
	})
	return c
}

// Validate fails the test for JSON that breaks the part of the fake's schema that a JSON Pointer names.
func (f *Fake) Validate(pointer, text string) {
	if f.schemaAbsent {
		return // UseSchema keeps the test from passing
	}
	if err := validate(f.schema+"#"+pointer, text); err != nil {
		f.Violation("%.500s breaks %s: %.1500v", text, pointer, err)
	}
}

func validate(location, text string) error {
	compiler.Lock()
	defer compiler.Unlock()
	schema, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
