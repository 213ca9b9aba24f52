package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parley/internal/gateway/model"
	"parley/internal/workspace/sandbox"
)

// knownRuntimes are the programs that Parley has adapters or settings for.
var knownRuntimes = map[string]Runtime{
	"claude": {
		Provider:     model.Anthropic,
		Kinds:        []model.Kind{model.KindAnthropic, model.KindBedrock, model.KindVertex, model.KindFoundry},
		Efforts:      []string{"low", "medium", "high", "xhigh", "max"},
		Searches:     true,
		ChoosesCache: true,
	},
	"codex": {
		Provider: model.OpenAI,
		Kinds:    []model.Kind{model.KindOpenAI, model.KindAzure},
		Efforts:  []string{"low", "medium", "high", "xhigh", "max", "ultra"},
		Searches: true,
	},
	"opencode": {
		Provider: model.Anthropic,
		Kinds:    []model.Kind{model.KindAnthropic, model.KindOpenAI, model.KindChat},
	},
}

// ProviderOf gives the default provider of a runtime that Parley knows, and "" for any other.
func ProviderOf(runtime string) model.Provider { return knownRuntimes[runtime].Provider }

// Runtime is an agent program. Of one that Parley knows, only Program can be set; any other speaks ACP.
type Runtime struct {
	sandbox.Command
	// Provider serves the agents that name none. It is empty for a program that speaks only chat completions.
	Provider model.Provider
	// Kinds are the kinds of provider that the program can speak to.
	Kinds []model.Kind
	// Efforts are the levels of `effort` that the program takes.
	Efforts []string
	// Searches is true if the program takes `web_search`, and ChoosesCache if it takes `cache`.
	Searches, ChoosesCache bool
}

// variablePrefix begins the variables that the provider's own library reads. Chat completions use OpenAI's.
func (r Runtime) variablePrefix() string {
	return strings.ToUpper(string(cmp.Or(r.Provider, model.OpenAI))) + "_"
}

func readRuntimes(v value) map[string]Runtime {
	all := maps.Clone(knownRuntimes)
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

// sameFormat lists the kinds that look alike to a program behind the gateway.
var sameFormat = map[model.Kind][]model.Kind{
	model.KindAnthropic: {model.KindAnthropic, model.KindFoundry},
	model.KindOpenAI:    {model.KindOpenAI, model.KindAzure},
	model.KindChat:      {model.KindChat},
}

func readACP(v value) (r Runtime) {
	var env []string
	var kind model.Kind
	v.fields(keys{
		"path":     into(&r.Program, value.program),
		"package":  into(&r.Package, value.folder),
		"provider": into(&kind, oneOf(model.KindAnthropic, model.KindOpenAI, model.KindChat)),
		"args":     into(&r.Args, listOf(value.literal)),
		"env":      into(&env, value.environment),
	})
	if v.member("path").empty() || v.member("provider").empty() {
		suggestion := suggest(v.name, slices.Sorted(maps.Keys(knownRuntimes)))
		v.fail("an ACP program needs a path and a provider; for one that Parley knows, %s", suggestion)
	}
	if within, _ := filepath.Rel(r.Package, r.Program); r.Package != "" && !filepath.IsLocal(within) {
		v.member("package").fail("%s is not in it; give the folder that holds the program and its files", r.Program)
	}
	r.Kinds = sameFormat[kind]
	if kind != model.KindChat {
		r.Provider = model.Provider(kind)
	}
	prefix := r.variablePrefix()
	r.Env = append([]string{prefix + "BASE_URL={model_url}", prefix + "API_KEY={token}"}, env...)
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
