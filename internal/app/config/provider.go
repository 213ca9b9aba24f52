package config

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"parley/internal/agent"
	"parley/internal/gateway/model"
)

// Provider is a model API with its shared login.
type Provider struct {
	model.Settings
	// Keyless is true if calls need no key: the cloud's own credentials sign them, or the server asks for none.
	Keyless bool
	Plans   bool
	// PlanURL is BaseURL if that is not the vendor's.
	PlanURL       string
	ElectionModel string
}

// HasLogin reports whether the file, or the environment, gives the provider all that a shared call needs.
func (p Provider) HasLogin() bool { return p.APIKey != "" || p.Bearer != "" || p.Keyless }

// baseURLs has the vendors' own providers. They always exist, and their names imply their kind.
var baseURLs = map[model.Provider]string{
	model.Anthropic: "https://api.anthropic.com",
	model.OpenAI:    "https://api.openai.com/v1",
}

// KeyVariable names the variable that a vendor's key comes from when the file gives none. Other providers have none,
// so that a vendor's key never goes elsewhere unasked.
func KeyVariable(p model.Provider) string {
	if baseURLs[p] == "" {
		return ""
	}
	return strings.ToUpper(string(p)) + "_API_KEY"
}

// EnvironmentSettings is the login that a vendor's own tools would use.
func EnvironmentSettings(p model.Provider, getenv func(string) string) model.Settings {
	return model.Settings{
		Provider: p, Kind: model.Kind(p), APIKey: strings.TrimSpace(getenv(KeyVariable(p))),
		BaseURL: cmp.Or(strings.TrimRight(getenv(strings.ToUpper(string(p))+"_BASE_URL"), "/"), baseURLs[p]),
	}
}

func (c *Config) readProviders(v value) {
	c.Providers = map[model.Provider]Provider{}
	for name := range baseURLs {
		c.Providers[name] = c.readVendor(v.member(string(name)))
	}
	for _, m := range v.members() {
		if name := model.Provider(m.name); baseURLs[name] == "" {
			c.Providers[name] = c.readNamedProvider(m)
		}
	}
}

func (c *Config) readVendor(v value) Provider {
	name := model.Provider(v.name)
	p := c.readProvider(v)
	if p.Kind != "" && p.Kind != model.Kind(name) {
		v.member("kind").fail("the name %s implies its kind; give a provider of the kind %s another name", name, p.Kind)
	}
	p.Kind = model.Kind(name)
	v.checkKind(p.Settings)
	usualURL := baseURLs[name]
	if p.BaseURL != usualURL {
		p.PlanURL = p.BaseURL
	}
	// A key from the environment goes where the environment says.
	if p.APIKey == "" && p.Bearer == "" {
		inherited := EnvironmentSettings(name, v.getenv)
		p.APIKey, usualURL = inherited.APIKey, inherited.BaseURL
	}
	p.BaseURL = cmp.Or(p.BaseURL, usualURL)
	return p
}

func (c *Config) readNamedProvider(v value) Provider {
	if ProviderOf(v.name) != "" || !AgentName.MatchString(v.name) {
		v.fail(`that cannot name a provider; use up to 32 lower-case letters, digits, "-" and "_", and no runtime's name`)
	}
	p := c.readProvider(v)
	if v.member("kind").empty() {
		vendors := []string{string(model.Anthropic), string(model.OpenAI)}
		v.fail("it has no kind; give one of %s; or for a vendor's own API, %s", listed(kinds), suggest(v.name, vendors))
	}
	if p.Plans {
		v.member("plans").fail("only the providers anthropic and openai take plans; remove this")
	}
	v.checkKind(p.Settings)
	vendorURL := baseURLs[model.Provider(p.Kind)]
	p.BaseURL = cmp.Or(p.BaseURL, vendorURL)
	p.Keyless = vendorURL == "" || p.BaseURL != vendorURL
	return p
}

// namesLogin reports whether !connect takes a name for a provider's.
func (c *Config) namesLogin(name string) bool {
	_, isProvider := c.Providers[model.Provider(name)]
	return isProvider || ProviderOf(name) != ""
}

var kinds = []model.Kind{
	model.KindAnthropic, model.KindOpenAI, model.KindBedrock, model.KindVertex, model.KindFoundry, model.KindAzure,
	model.KindChat,
}

var apiVersion = matching(`^[\w.-]+$`, "is not an API version; write it like 2025-04-01-preview")

func (c *Config) readProvider(v value) Provider {
	p := Provider{Settings: model.Settings{Provider: model.Provider(v.name)}}
	v.fields(keys{
		"kind":           into(&p.Kind, oneOf(kinds...)),
		"api_key":        into(&p.APIKey, plainKey),
		"bearer":         into(&p.Bearer, bearerToken),
		"base_url":       into(&p.BaseURL, value.link),
		"headers":        into(&p.Headers, c.providerHeaders),
		"region":         into(&p.Region, value.text),
		"project":        into(&p.Project, value.text),
		"api_version":    into(&p.APIVersion, apiVersion),
		"models":         into(&p.Models, value.modelNames),
		"mantle":         into(&p.Mantle, value.flag),
		"betas":          func(v value) { p.NoBetas = !v.flag() },
		"context_window": into(&p.ContextWindow, value.count),
		"election_model": into(&p.ElectionModel, value.model),
		"plans":          into(&p.Plans, value.flag),
	})
	if p.APIKey != "" && p.Bearer != "" {
		v.member("bearer").fail("give either `api_key` or `bearer`; a second credential can go under `headers`")
	}
	return p
}

// takenBy has the keys that only some kinds take.
var takenBy = map[string][]model.Kind{
	"region":         {model.KindBedrock, model.KindVertex},
	"mantle":         {model.KindBedrock},
	"project":        {model.KindVertex},
	"api_version":    {model.KindAzure},
	"context_window": {model.KindChat},
	"betas": {
		model.KindAnthropic, model.KindOpenAI, model.KindBedrock, model.KindVertex, model.KindFoundry, model.KindAzure,
	},
}

// checkKind refuses what a provider's kind lacks, and what it has no use for.
func (v value) checkKind(s model.Settings) {
	if !slices.Contains(kinds, s.Kind) {
		return
	}
	if err := s.Validate(); err != nil {
		v.fail("%v", err)
	}
	for _, m := range v.members() {
		if takers := takenBy[m.name]; takers != nil && !slices.Contains(takers, s.Kind) {
			m.fail("that is not for the kind %s, only for %s; remove it", s.Kind, listed(takers))
		}
	}
	if s.Kind == model.KindVertex && s.APIKey != "" {
		v.member("api_key").fail("the kind vertex takes none; remove it to use Google's own credentials, or give `bearer`")
	}
}

func (v value) modelNames() map[string]string {
	names := map[string]string{}
	for _, m := range v.members() {
		names[m.name] = m.model()
	}
	return names
}

var (
	signInHeaders = []string{"Authorization", "X-Api-Key", "Api-Key"}
	// callHeaders are set by the agent's program, or are part of a cloud's signature.
	callHeaders = []string{
		"Accept", "Content-Type", "Content-Encoding", "Anthropic-Version", "Anthropic-Beta",
		"X-Amz-Date", "X-Amz-Security-Token", "X-Amz-Content-Sha256",
	}
	// plainWord matches a label, such as a team's name. Masking one would damage every answer that has the word.
	plainWord = regexp.MustCompile(`^[A-Z]?[a-z]{1,15}$`)
)

func (c *Config) providerHeaders(v value) map[string]string {
	headers := map[string]string{}
	for _, m := range v.members() {
		name := http.CanonicalHeaderKey(m.name)
		switch _, twice := headers[name]; {
		case !httpguts.ValidHeaderFieldName(name):
			m.fail("that cannot name a header; write it like X-Team")
		case slices.Contains(signInHeaders, name):
			m.fail("Parley sets that header; give the credential as `api_key` or `bearer`")
		case slices.Contains(callHeaders, name), slices.Contains(transportHeaders, name):
			m.fail("each call sets that header for itself; remove it")
		case twice:
			m.fail("that header is set twice, since case does not count; remove one")
		}
		headers[name] = headerValue(m)
		isLabel := m.node.Kind == yaml.ScalarNode && plainWord.MatchString(m.node.Value) && !secretName.MatchString(name)
		if !isLabel {
			_, afterScheme, _ := strings.Cut(headers[name], " ")
			c.hidden = append(c.hidden, headers[name], afterScheme)
		}
		for _, ref := range variable.FindAllString(m.node.Value, -1) {
			c.hidden = append(c.hidden, v.getenv(strings.Trim(ref, "${}")))
		}
	}
	return headers
}

// readAgentProviders reads an agent's `provider`, once its runtime and its `login` are known.
func (c *Config) readAgentProviders(v value, a *agent.Agent) {
	runtime, known := c.Runtimes[a.Runtime]
	if !known {
		return
	}
	a.Provider = runtime.Provider
	list := v.member("provider")
	if list.empty() {
		if runtime.Provider == "" && len(runtime.Kinds) > 0 {
			v.fail("%s has no provider of its own; add `provider`, with one of the kind %s", a.Runtime, listed(runtime.Kinds))
		}
		return
	}
	var names []model.Provider
	for _, item := range list.items() {
		name := oneOf(slices.Sorted(maps.Keys(c.Providers))...)(item)
		if slices.Contains(names, name) {
			item.fail("%s is listed twice; remove one", name)
		}
		item.checkSuits(c.Providers[name], runtime, *a)
		names = append(names, name)
	}
	if len(names) == 0 {
		list.fail("the list is empty; name a provider, or remove the line")
		return
	}
	a.Provider = names[0]
	a.Fallbacks = append(a.Fallbacks, names[1:]...)
}

// checkSuits refuses a provider that cannot serve an agent.
func (v value) checkSuits(p Provider, runtime Runtime, a agent.Agent) {
	switch {
	case !slices.Contains(kinds, p.Kind), len(runtime.Kinds) == 0:
		// That has been refused in its own place.
	case !slices.Contains(runtime.Kinds, p.Kind):
		v.fail("%s is of the kind %s, which %s cannot speak; it speaks %s",
			p.Provider, p.Kind, a.Runtime, listed(runtime.Kinds))
	case a.PerPerson && p.Kind == model.KindVertex:
		v.fail("%s takes no API keys, so nobody can connect their own; remove it, or `login: per_person`", p.Provider)
	case p.Kind == model.KindChat && a.Model == "" && runtime.Provider != "":
		v.fail("%s has no default model; give the agent a `model`", p.Provider)
	}
}

func listed[T ~string](items []T) string {
	var names []string
	for _, item := range items {
		names = append(names, string(item))
	}
	return strings.Join(names, ", ")
}
