package recipe

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A value in Recipe.Env can refer to these variables of the sandbox's, as $NAME or ${NAME}.
const (
	Home    = "HOME"
	Path    = "PATH"
	Scratch = "TMPDIR"
	// Work is the working tree.
	Work = "PWD"
)

// SandboxVariables lists the variables that a value can refer to.
var SandboxVariables = []string{Home, Path, Work, Scratch}

var reference = regexp.MustCompile(`\$(\w+|\{\w+\})`)

// maxFilled bounds the bytes that one filler puts in. A repository's file could otherwise multiply a long PATH until
// the server has no memory left.
const maxFilled = 1 << 20

// filler replaces references with values.
type filler struct {
	values map[string]string
	filled int
}

// fill leaves other text as it is, and also the references that are past maxFilled.
func (f *filler) fill(text string) string {
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		value, known := f.values[strings.Trim(ref, "${}")]
		if !known || f.filled+len(value) > maxFilled {
			return ref
		}
		f.filled += len(value)
		return value
	})
}

// Replace puts a value in the place of each reference to one variable.
func Replace(text, name, value string) string {
	f := filler{values: map[string]string{name: value}}
	return f.fill(text)
}

// Refers reports whether a text has a reference to a variable.
func Refers(text, name string) bool { return Replace(text, name, "") != text }

// Expand fills in the references of a recipe's Env. work is the working tree as the sandbox's programs see it, and
// getenv gives the sandbox's own variables, never the server's.
func Expand(env map[string]string, work string, getenv func(name string) string) map[string]string {
	values := map[string]string{Work: work, Home: getenv(Home), Path: getenv(Path), Scratch: getenv(Scratch)}
	f := filler{values: values}
	expanded := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		expanded[name] = f.fill(env[name])
	}
	return expanded
}

// Variables gives NAME=value pairs in the order of their names. env is what Expand gives. A secret wins over a
// variable of its name.
func Variables(env, secrets map[string]string) (pairs []string) {
	all := map[string]string{}
	maps.Copy(all, env)
	maps.Copy(all, secrets)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		pairs = append(pairs, name+"="+all[name])
	}
	return pairs
}
