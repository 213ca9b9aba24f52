package config

import (
	"regexp"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"parley/internal/domain/recipe"
)

const (
	// maxScript leaves room in the one argument that bash takes a script in.
	maxScript   = 64 << 10
	maxServices = 20
	// readyTimeout is how long a service may take to be ready, unless it says otherwise.
	readyTimeout = time.Minute
)

// recipeKeys are the keys that an agent and a repository's own file share. Scripts run in the folder dir.
func recipeKeys(r *recipe.Recipe, dir string) keys {
	return keys{
		"image":    into(&r.Image, value.image),
		"packages": into(&r.Packages, value.packages),
		"setup":    func(v value) { r.Setup = v.setup(dir) },
		"env":      func(v value) { r.Env = v.env(dir, reservedForAnyRuntime) },
		"services": func(v value) { r.Services = v.services(dir) },
	}
}

// refuseRoots refuses the keys that need a sandbox with a root of its own.
func (c *Config) refuseRoots(agents value) {
	for _, a := range agents.members() {
		for _, key := range []string{"image", "packages"} {
			if v := a.member(key); !v.empty() {
				v.fail("with `sandbox: %s` an agent has only the host's programs; "+
					"use `sandbox: bubblewrap`, or remove this and install them on the host", c.Sandbox)
			}
		}
	}
}

func (v value) image() string {
	return v.check(func(s string) bool {
		_, err := name.ParseReference(s)
		return err == nil
	}, "is not an image's name; write it like node:22 or registry.example.com/dev:1")
}

// packages is a list, or one text in which spaces part the names.
func (v value) packages() (names []string) {
	for _, item := range v.items() {
		for name := range strings.FieldsSeq(item.text()) {
			if !recipe.IsPackageName(name) {
				item.fail("%q is not a package's name; write it like postgresql or libpq-dev", name)
			}
			names = append(names, name)
		}
	}
	return names
}

// script is one text, or a list of commands. It is taken as written, so that a "${NAME}" in it is the sandbox's.
func (v value) script() string {
	text := strings.Join(listOf(value.literal)(v), "\n")
	v.checkScript(text)
	return text
}

func (v value) checkScript(text string) {
	v.checkForProgram(text, maxScript, "give at most 64 KiB of text, and run the rest from a file")
}

func (v value) setup(dir string) []recipe.Script {
	text := v.script()
	if text == "" {
		return nil
	}
	return []recipe.Script{{Dir: dir, Text: text}}
}

func (v value) services(dir string) (all []recipe.Service) {
	for i, m := range v.members() {
		if i == maxServices {
			m.fail("there can be at most %d services", maxServices)
		}
		all = append(all, m.service(dir))
	}
	return all
}

// serviceName is safe as a file's name.
var serviceName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,31}$`)

func (v value) service(dir string) recipe.Service {
	s := recipe.Service{Name: v.name, Dir: dir, Timeout: readyTimeout}
	if !serviceName.MatchString(v.name) {
		v.fail(`that cannot name a service; use up to 32 letters, digits, "-" and "_"`)
	}
	before := len(v.problems)
	v.fields(keys{
		"run":     into(&s.Run, value.script),
		"ready":   into(&s.Ready, value.script),
		"timeout": into(&s.Timeout, timeUpTo(10*time.Minute)),
	})
	if strings.TrimSpace(s.Run) == "" && len(v.problems) == before {
		v.fail("it has nothing to run; add \"run: COMMAND\"")
	}
	return s
}
