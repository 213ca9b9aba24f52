package config

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/domain/recipe"
	"parley/internal/gateway/model"
	masking "parley/internal/lib/secret"
)

// maxVariable is well below the 128 KiB that the kernel passes to a program in one variable.
const maxVariable = 32 << 10

// reservation is a group of names that `env` and `secrets` cannot set.
type reservation struct {
	names  *regexp.Regexp
	reason string
}

const configuresRuntime = "the agent's own program reads it, and could be sent to another model or be set up wrongly"

var reservations = []reservation{
	{
		regexp.MustCompile(`^(HOME|TMPDIR|PWD|SHELL|BASH_ENV|BASHOPTS|SHELLOPTS|XDG_(CONFIG|DATA)_HOME|PARLEY_\w*)$`),
		"the sandbox depends on it",
	},
	{
		regexp.MustCompile(`^LD_(PRELOAD|AUDIT)$`),
		"it would load a library into the agent's own program",
	},
	{
		regexp.MustCompile(`(?i)^(((yarn_)?https?|all|no)_proxy|NODE_USE_ENV_PROXY)$`),
		"the sandbox reaches other hosts only through Parley's proxy",
	},
	{
		regexp.MustCompile(`(?i)^(SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL|AWS)_CA_BUNDLE|` +
			`GIT_SSL_CA(INFO|PATH)|CARGO_HTTP_CAINFO|PIP_CERT|NPM_CONFIG_CAFILE|DENO_CERT|BUNDLE_SSL_CA_CERT|` +
			`SYSTEM_WGETRC|HEX_CACERTS_PATH|NIX_SSL_CERT_FILE)$`),
		"Parley sets the certificates that the sandbox trusts",
	},
	{
		regexp.MustCompile(`^JAVA_TOOL_OPTIONS$`),
		"it gives Java the proxy and the certificates (JDK_JAVA_OPTIONS is free)",
	},
	{
		regexp.MustCompile(`^GIT_(CONFIG\w*|(COMMON_)?DIR|WORK_TREE|INDEX_FILE|\w*OBJECT_DIRECTOR(Y|IES)|NAMESPACE|` +
			`EXEC_PATH|ALLOW_PROTOCOL|TERMINAL_PROMPT)$`),
		"Parley's checkouts and pushes depend on it",
	},
	{
		regexp.MustCompile(`^((CLAUDE|CODEX|OPENCODE)_\w*|CLAUDECODE|BUN_(OPTIONS|BE_BUN)|MAX_THINKING_TOKENS|` +
			`DISABLE_(PROMPT_CACHING\w*|(AUTO_)?COMPACT))$`),
		configuresRuntime,
	},
}

// reservedBy says why a name cannot be set beside a runtime, or gives "" if it can. A team's own program can have the
// variables of the provider that the runtime does not use.
func reservedBy(r Runtime) func(name string) string {
	return func(name string) string {
		for _, group := range reservations {
			if group.names.MatchString(name) {
				return group.reason
			}
		}
		setByRuntime := slices.ContainsFunc(r.Env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		// Codex is signed in over its protocol, and pays no heed to OPENAI_API_KEY.
		ofProvider := strings.HasPrefix(name, r.variablePrefix()) && name != "OPENAI_API_KEY"
		if setByRuntime || ofProvider {
			return configuresRuntime
		}
		return ""
	}
}

// reservedForAnyRuntime is for a repository, which agents of any runtime may check out.
func reservedForAnyRuntime(name string) string {
	if reason := reservedBy(Runtime{Provider: model.Anthropic})(name); reason != "" {
		return reason
	}
	return reservedBy(Runtime{Provider: model.OpenAI})(name)
}

// readVariables reads `env` and `secrets`, once the agent's runtime is known.
func (c *Config) readVariables(v value, a *agent.Agent) {
	reserved := reservedBy(c.Runtimes[a.Runtime])
	a.Recipe.Env = v.member("env").env(".", reserved)
	for _, m := range v.member("secrets").members() {
		m.checkVariableName(reserved)
		if _, twice := a.Recipe.Env[m.name]; twice || m.name == recipe.Path {
			m.fail("set it under `env` or under `secrets`, and PATH only under `env`")
		}
		if a.Secrets == nil {
			a.Secrets = map[string]string{}
		}
		a.Secrets[m.name] = m.agentSecret()
	}
}

func (v value) checkVariableName(reserved func(string) string) {
	if !variableName.MatchString(v.name) {
		v.fail(`that cannot name a variable; use letters, digits and "_"`)
	} else if reason := reserved(v.name); reason != "" {
		v.fail("that variable cannot be set here, since %s; use another name, or set it in the command that needs it",
			reason)
	}
}

func (v value) checkVariableValue(text string) {
	v.checkForProgram(text, maxVariable, "give at most 32 KiB of text")
}

// checkForProgram refuses a text that no program can be given.
func (v value) checkForProgram(text string, limit int, fix string) {
	if len(text) > limit {
		v.fail("%s", fix)
	}
	if strings.ContainsRune(text, 0) {
		v.fail("it holds a NUL character; remove that")
	}
}

// env reads variables for a sandbox. In their values, $PWD is the working tree's folder dir.
func (v value) env(dir string, reserved func(string) string) (env map[string]string) {
	for _, m := range v.members() {
		m.checkVariableName(reserved)
		if env == nil {
			env = map[string]string{}
		}
		env[m.name] = inFolder(m.variableValue(), dir)
	}
	return env
}

// inFolder makes a value's references to the working tree lead to one of its folders.
func inFolder(text, dir string) string {
	return recipe.Replace(text, recipe.Work, path.Join("${"+recipe.Work+"}", dir))
}

// variableValue is taken as written, so that a "${NAME}" in it never hands the agent a secret.
func (v value) variableValue() string {
	if v.empty() {
		v.fail(`it has no value; give one, or "" for an empty one`)
		return ""
	}
	text := v.literal()
	v.checkVariableValue(text)
	for _, ref := range variable.FindAllString(text, -1) {
		if !v.untrusted && !slices.Contains(recipe.SandboxVariables, strings.Trim(ref, "${}")) {
			v.fail("%s is not filled in here, where nothing is masked; write the value, or move this to `secrets`", ref)
		}
	}
	if v.name != recipe.Path {
		return expandTilde(text)
	}
	if !recipe.Refers(text, recipe.Path) {
		v.fail(`that would hide the sandbox's programs; add to them like "$HOME/bin:$PATH"`)
	}
	folders := strings.Split(text, ":")
	for i, folder := range folders {
		folders[i] = expandTilde(folder)
	}
	return strings.Join(folders, ":")
}

func expandTilde(text string) string {
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		return "${" + recipe.Home + "}/" + rest
	}
	return text
}

// agentSecret refuses a value that would not be masked.
func (v value) agentSecret() string {
	before := len(v.problems)
	text := secret(`(?s).`, "it has no value; give one")(v)
	v.checkVariableValue(text)
	if len(v.problems) == before && !masking.CanMask(text) {
		v.fail("that is too short or too common to be masked; give 8 characters or more that are no usual word, " +
			"or move it to `env` if it is no secret")
	}
	return text
}

// secretParts lists what must be masked of an agent's secrets.
func secretParts(secrets map[string]string) (parts []string) {
	for _, text := range secrets {
		parts = append(parts, masking.Parts(text)...)
	}
	return parts
}
