package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"parley/internal/agent"
	"parley/internal/domain/chat"
	"parley/internal/gateway/connector"
	"parley/internal/gateway/model"
	"parley/internal/people/account"
)

// maxLabel is the label's share of chat.MaxTrim.
const maxLabel = 60

var baseURLs = map[model.Provider]string{model.Anthropic: "https://api.anthropic.com", model.OpenAI: "https://api.openai.com/v1"}

// KeyVariable names the variable that a provider's key comes from when the file gives none.
func KeyVariable(p model.Provider) string { return strings.ToUpper(string(p)) + "_API_KEY" }

func readConfig(root value) *Config {
	c := &Config{
		Listen: "127.0.0.1:7700", AILabel: "[AI agent]", Drain: 20 * time.Second, Lease: 30 * time.Second, DataDir: dataDir(root),
		Users: readUsers(root.member("users")), Providers: readProviders(root.member("providers")), Runtimes: readRuntimes(root.member("runtimes")),
		Path: root.file, Blank: root.empty(),
	}
	c.Wake.Listen = "127.0.0.1:7701"
	c.readServers(root.member("mcp"))
	if v := root.member("policy"); !v.empty() {
		c.Policy = c.rules(v)
	}
	if v := root.member("escalate"); !v.empty() {
		c.Escalate = v.ladder()
	}
	root.fields(keys{
		"mcp":        elsewhere,
		"policy":     elsewhere,
		"escalate":   elsewhere,
		"listen":     into(&c.Listen, value.address),
		"public_url": into(&c.PublicURL, value.link),
		"data_dir":   elsewhere,
		"database":   into(&c.Database, secret(`^postgres(ql)?://`, "begin it with postgres://, or remove it to use SQLite")),
		"ai_label":   into(&c.AILabel, value.label),
		"drain":      into(&c.Drain, value.duration),
		"lease": func(v value) {
			before := len(v.problems)
			if c.Lease = v.duration(); c.Lease < 3*time.Second && len(v.problems) == before {
				v.fail("a pause would pass for a death; give 3s or more")
			}
		},
		"sandbox":      into(&c.Sandbox, oneOf(Bubblewrap, Landlock, NoSandbox)),
		"providers":    elsewhere,
		"runtimes":     elsewhere,
		"snapshots":    into(&c.Snapshots, readSnapshots),
		"max_running":  into(&c.MaxRunning, value.count),
		"forget_after": into(&c.ForgetAfter, value.retention),
		"users":        elsewhere,
		"agents":       into(&c.Agents, c.readAgents),
		"prices":       into(&c.Prices, readPrices),
		"secret_key":   into(&c.SecretKey, secret(`^[A-Za-z0-9+/]{43}=$`, "give 32 bytes in base64, as `openssl rand -base64 32` prints")),
		"oidc":         into(&c.OIDC, readOIDC),
		"wake": func(v value) {
			v.fields(keys{
				"listen": into(&c.Wake.Listen, value.address),
				"token":  into(&c.Wake.Token, secret(`^[!-~]{8,}$`, "give one word of 8 characters or more, as `openssl rand -hex 16` prints")),
			})
		},
	})
	if c.Sandbox == NoSandbox && slices.ContainsFunc(c.Agents, func(a agent.Agent) bool { return a.PerPerson }) {
		root.member("sandbox").fail("without one, an agent could read everyone's logins; remove this, or `login: per_person`")
	}
	if c.Sandbox == NoSandbox && slices.ContainsFunc(c.Servers, func(s connector.Server) bool { return s.Personal != "" }) {
		root.member("sandbox").fail("without one, an agent could read everyone's connections; remove this, or the personal servers")
	}
	c.Files = root.files
	return c
}

func dataDir(root value) string {
	v := root.member("data_dir")
	if !v.empty() {
		return v.place()
	}
	dir := root.xdg("XDG_DATA_HOME", ".local/share", "parley")
	if dir == "" {
		v.fail("there is no default without a home folder; set it, or set HOME")
	}
	return dir
}

// retention is at least a day, so that a slip such as 6m for six months erases nothing.
func (v value) retention() time.Duration {
	if v.node.Value == "never" {
		return 0
	}
	before := len(v.problems)
	d := v.duration()
	if d < 24*time.Hour && len(v.problems) == before {
		v.fail("that would erase conversations within a day; write it like 90d, or never")
	}
	return d
}

func (v value) label() string {
	return v.check(func(s string) bool { return s != "" && len(s) <= maxLabel && !strings.Contains(s, "\n") },
		"cannot open every message; give one line of 1 to 60 bytes")
}

// EnvironmentLogin is the login that a provider's own tools would use.
func EnvironmentLogin(p model.Provider, getenv func(string) string) model.Settings {
	return model.Settings{
		Provider: p, APIKey: strings.TrimSpace(getenv(KeyVariable(p))),
		BaseURL: cmp.Or(strings.TrimRight(getenv(strings.ToUpper(string(p))+"_BASE_URL"), "/"), baseURLs[p]),
	}
}

func readProviders(v value) map[model.Provider]Provider {
	all, known := map[model.Provider]Provider{}, keys{}
	for name, vendor := range baseURLs {
		known[string(name)] = elsewhere
		p := Provider{Settings: model.Settings{Provider: name}}
		v.member(string(name)).fields(keys{
			"api_key":        into(&p.APIKey, secret(`^[!-~]+$`, "a key is one word of plain characters; paste it again")),
			"base_url":       into(&p.BaseURL, value.link),
			"election_model": into(&p.ElectionModel, value.model),
			"plans":          into(&p.Plans, value.flag),
		})
		if p.BaseURL != vendor {
			p.PlanURL = p.BaseURL
		}
		// A key from the environment goes where the environment says.
		if inherited := EnvironmentLogin(name, v.getenv); p.APIKey == "" {
			p.APIKey, vendor = inherited.APIKey, inherited.BaseURL
		}
		p.BaseURL = cmp.Or(p.BaseURL, vendor)
		all[name] = p
	}
	v.fields(known)
	return all
}

func readUsers(v value) (all []account.Account) {
	linked := map[chat.Identity]string{}
	for _, user := range v.members() {
		a := account.Account{Name: user.name, Role: account.Member, Configured: true}
		if !account.ValidName(a.Name) {
			user.fail(`that cannot name an account; use up to 40 letters, digits, ".", "-" and "_"`)
		}
		link := func(read func(value) string) func(value) {
			return func(v value) {
				id := chat.PersonID(read(v)).On(chat.Surface(v.name))
				if other, taken := linked[id]; taken {
					v.fail("%s has it too; remove one", other)
				}
				linked[id], a.Identities = a.Name, append(a.Identities, id)
			}
		}
		known := keys{
			"role":  into(&a.Role, oneOf(account.Roles...)),
			"email": link(func(v value) string { return strings.ToLower(matching(`^\S+@\S+$`, "is not an email address")(v)) }),
		}
		for _, s := range Surfaces {
			if s.Person != "" {
				known[string(s.Name)] = link(matching(s.Person, "is not a member id; "+s.Find))
			}
		}
		user.fields(known)
		all = append(all, a)
	}
	return all
}

func readOIDC(v value) (o account.OIDC) {
	v.fields(keys{
		"issuer":        into(&o.Issuer, value.endpoint),
		"client_id":     into(&o.ClientID, value.text),
		"client_secret": into(&o.ClientSecret, word),
		"domain":        into(&o.Domain, matching(`^[a-z0-9.-]+\.[a-z]+$`, "is not a domain; write it like example.com")),
	})
	if v.member("issuer").empty() || v.member("client_id").empty() {
		v.fail("give an issuer and a client_id")
	}
	return o
}
