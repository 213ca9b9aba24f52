package config

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"parley/internal/chat"
	"parley/internal/gateway/model"
)

// maxLabel is the label's share of chat.MaxTrim.
const maxLabel = 60

var baseURLs = map[model.Provider]string{model.Anthropic: "https://api.anthropic.com", model.OpenAI: "https://api.openai.com/v1"}

// KeyVariable names the variable that a provider's key comes from when the file gives none.
func KeyVariable(p model.Provider) string { return strings.ToUpper(string(p)) + "_API_KEY" }

func readConfig(root value) *Config {
	c := &Config{
		Listen: "127.0.0.1:7700", AILabel: "[AI agent]", Drain: 20 * time.Second, DataDir: dataDir(root),
		Logins: readLogins(root.member("providers")), Programs: map[string]string{},
	}
	users := readUsers(root.member("users"))
	root.fields(keys{
		"listen":     into(&c.Listen, value.address),
		"public_url": into(&c.PublicURL, value.link),
		"data_dir":   elsewhere,
		"database":   into(&c.Database, secret(`^postgres(ql)?://`, "begin it with postgres://, or remove it to use SQLite")),
		"ai_label":   into(&c.AILabel, value.label),
		"drain":      into(&c.Drain, value.duration),
		"sandbox":    func(v value) { c.Unconfined = oneOf("bubblewrap", "none")(v) == "none" },
		"providers":  elsewhere,
		"runtimes":   func(v value) { readPrograms(v, c.Programs) },
		"users":      elsewhere,
		"agents":     func(v value) { c.Agents = readAgents(v, users) },
	})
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

func (v value) label() string {
	return v.check(func(s string) bool { return s != "" && len(s) <= maxLabel && !strings.Contains(s, "\n") },
		"cannot open every message; give one line of 1 to 60 bytes")
}

func readLogins(providers value) map[model.Provider]model.Login {
	logins, known := map[model.Provider]model.Login{}, keys{}
	for provider, baseURL := range baseURLs {
		known[string(provider)] = elsewhere
		login := model.Login{Provider: provider}
		providers.member(string(provider)).fields(keys{
			"api_key":  into(&login.APIKey, secret(`^[!-~]+$`, "a key is one word of plain characters; paste it again")),
			"base_url": into(&login.BaseURL, value.link),
			"plans":    func(v value) { oneOf("false")(v) },
		})
		// A key from the environment goes where the environment says, as it would with the provider's own tools.
		if login.APIKey == "" {
			login.APIKey = strings.TrimSpace(providers.getenv(KeyVariable(provider)))
			baseURL = cmp.Or(strings.TrimRight(providers.getenv(strings.ToUpper(string(provider))+"_BASE_URL"), "/"), baseURL)
		}
		login.BaseURL = cmp.Or(login.BaseURL, baseURL)
		logins[provider] = login
	}
	providers.fields(known)
	return logins
}

func runtimeNames() []string { return slices.Sorted(maps.Keys(ProviderOf)) }

func readPrograms(runtimes value, programs map[string]string) {
	known := keys{}
	for _, name := range runtimeNames() {
		known[name] = func(v value) {
			v.fields(keys{"path": func(v value) {
				programs[name] = v.place()
				if info, err := os.Stat(programs[name]); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
					v.fail("%s is not a program; correct it, or remove it and run `parley runtimes install`", programs[name])
				}
			}})
		}
	}
	runtimes.fields(known)
}

const slackPerson = `^[UW][A-Z0-9]{2,}$`

// users holds each account's identities on the surfaces.
type users map[string][]chat.PersonID

func readUsers(v value) users {
	all := users{}
	for _, user := range v.members() {
		all[user.name] = nil
		user.fields(keys{
			"role": func(v value) { oneOf("viewer", "member", "operator", "admin", "owner")(v) },
			"slack": func(v value) {
				id := matching(slackPerson, `is not a member id; use "Copy member ID" in the person's Slack profile`)(v)
				all[user.name] = append(all[user.name], chat.PersonID(id))
			},
		})
	}
	return all
}
