package config

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parley/internal/gateway/model"
	"parley/internal/workspace/sandbox"
)

// ProviderOf says whose API each of the runtimes that Parley knows speaks.
var ProviderOf = map[string]model.Provider{
	"claude":   model.Anthropic,
	"codex":    model.OpenAI,
	"opencode": model.Anthropic,
}

// Runtime is an agent program. Of one that Parley knows, only Program can be set; any other speaks ACP.
type Runtime struct {
	sandbox.Command
	Provider model.Provider
}

func readRuntimes(v value) map[string]Runtime {
	all := map[string]Runtime{}
	for name, provider := range ProviderOf {
		all[name] = Runtime{Provider: provider}
	}
	for _, m := range v.members() {
		r, known := all[m.name]
		if known {
			m.fields(keys{"path": into(&r.Program, value.program)})
		} else {
			r = readACP(m)
		}
		all[m.name] = r
	}
	return all
}

func readACP(v value) (r Runtime) {
	var env []string
	v.fields(keys{
		"path":     into(&r.Program, value.program),
		"package":  into(&r.Package, value.folder),
		"provider": into(&r.Provider, oneOf(model.Anthropic, model.OpenAI)),
		"args":     into(&r.Args, listOf(value.literal)),
		"env":      into(&env, value.environment),
	})
	if v.member("path").empty() || v.member("provider").empty() {
		suggestion := suggest(v.name, slices.Sorted(maps.Keys(ProviderOf)))
		v.fail("an ACP program needs a path and a provider; for one that Parley knows, %s", suggestion)
	}
	if within, _ := filepath.Rel(r.Package, r.Program); r.Package != "" && !filepath.IsLocal(within) {
		v.member("package").fail("%s is not in it; give the folder that holds the program and its files", r.Program)
	}
	// These are what the providers' own libraries read.
	prefix := strings.ToUpper(string(r.Provider))
	r.Env = append([]string{prefix + "_BASE_URL={model_url}", prefix + "_API_KEY={token}"}, env...)
	return r
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// environment is taken as written, so that a "${NAME}" in it never hands the agent a secret.
func (v value) environment() (env []string) {
	for _, m := range v.members() {
		if !variableName.MatchString(m.name) {
			m.fail(`that cannot name a variable; use letters, digits and "_"`)
		}
		env = append(env, m.name+"="+m.literal())
	}
	return env
}

func (v value) program() string {
	path := v.place()
	if info, err := os.Stat(path); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
		v.fail("%s is not a program; correct it, or remove it and run `parley runtimes install`", path)
	}
	return path
}

func (v value) folder() string {
	path := v.place()
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		v.fail("%s is not a folder; correct it or remove it", path)
	}
	return path
}
