package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"parley/internal/agent"
	"parley/internal/agent/skill"
	"parley/internal/app/config"
	"parley/internal/domain/chat"
	"parley/internal/domain/money"
	"parley/internal/domain/route"
	"parley/internal/gateway/git"
	"parley/internal/gateway/model"
	"parley/internal/surface/slack"
)

var variables = map[string]string{
	"HOME":            "/home/someone",
	"BOT":             "xoxb-from-variable",
	"OPENAI_API_KEY":  "sk-from-variable\n",
	"OPENAI_BASE_URL": "https://relay.example/v1/",
}

func getenv(name string) string { return variables[name] }

func save(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWithNoFileEverythingHasADefault(t *testing.T) {
	c, err := config.Load("", getenv)
	if err != nil {
		t.Fatal(err)
	}
	want := &config.Config{
		Listen: "127.0.0.1:7700", DataDir: "/home/someone/.local/share/parley", AILabel: "[AI agent]",
		Drain: 20 * time.Second, Lease: 30 * time.Second,
		Path: "/home/someone/.config/parley/parley.yaml", Blank: true, Runtimes: c.Runtimes,
		Providers: map[model.Provider]config.Provider{
			model.Anthropic: {Settings: model.Settings{
				Provider: model.Anthropic, Kind: model.KindAnthropic, BaseURL: "https://api.anthropic.com",
			}},
			model.OpenAI: {Settings: model.Settings{
				Provider: model.OpenAI, Kind: model.KindOpenAI,
				BaseURL: "https://relay.example/v1", APIKey: "sk-from-variable",
			}},
		},
	}
	want.Wake.Listen = "127.0.0.1:7701"
	if !reflect.DeepEqual(c, want) {
		t.Errorf("got %+v", c)
	}
}

const full = `# A café's agents.
data_dir: ./data
database: postgres://parley:db-password@db.example/parley
providers:
  openai: {api_key: {file: key.txt}}
users:
  ana: {role: operator, slack: U0123ABCD}
agents:
  echo: &base
    runtime: claude
    instructions: |
      Say "${BOT}".
      Café.
    allow: [ana, U0999]
    network: docs.example.com
    slack: {bot_token: "${BOT}", app_token: xapp-in-place, watch: ["#help", general, C0123], stop_button: no}
    warm_for: 10 minutes
    budget: {session: "$1,000.50", person_day: $5, day: none}
    skills: skills
  second:
    <<: *base
    warm_for: 1m
    slack: {bot_token: xoxb-second, signing_secret: signing-secret}
`

func TestAFileWorksHoweverItWasSaved(t *testing.T) {
	utf16 := func(s string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return encoded
	}
	for name, as := range map[string]func(string) string{
		"clean":  func(s string) string { return s },
		"CRLF":   func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":    func(s string) string { return "\ufeff" + s },
		"UTF-16": utf16,
		"no end": strings.TrimSpace,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.MkdirAll(filepath.Join(dir, "skills/Review"), 0o700); err != nil {
				t.Fatal(err)
			}
			const review = "---\ndescription: Reviews a café.\n---\nRead it.\nThen say.\n"
			save(t, filepath.Join(dir, "skills/Review/SKILL.md"), as(review))
			key := save(t, filepath.Join(dir, "key.txt"), as("sk-from-file\n"))
			c, err := config.Load(save(t, filepath.Join(dir, "parley.yaml"), as(full)), getenv)
			if err != nil {
				t.Fatal(err)
			}
			want := c.DefaultAgent("claude")
			want.ID, want.Handle = "echo", "echo"
			want.Instructions, want.Network = "Say \"${BOT}\".\nCafé.\n", []string{"docs.example.com"}
			want.Allow = route.Allow{People: []chat.PersonID{"U0999"}, Accounts: []string{"ana"}}
			want.Budget.Session, want.Budget.PersonDay, want.Budget.Day = money.Dollars(1000.5), money.Dollars(5), 0
			want.Skills = []skill.Skill{{
				Name: "review", Description: "Reviews a café.", Text: "Read it.\nThen say.",
				Dir: filepath.Join(dir, "skills/Review"),
			}}
			setup := slack.Options{
				BotToken: "xoxb-from-variable", AppToken: "xapp-in-place", APIURL: "https://slack.com/api/",
			}
			want.Apps = []agent.App{{On: "slack", Setup: setup, Watch: []string{"#help", "#general", "C0123"}}}
			if !reflect.DeepEqual(c.Agents[0], want) {
				t.Errorf("got %+v", c.Agents[0])
			}
			second := c.Agents[1]
			if second.Runtime != "claude" || second.WarmFor != time.Minute || second.Apps[0].Secrets()[1] != "" {
				t.Errorf("the merged agent is %+v", second)
			}
			if c.DataDir != filepath.Join(dir, "data") || !slices.Contains(c.Files, key) ||
				c.Providers[model.OpenAI].BaseURL != "https://api.openai.com/v1" {
				t.Errorf("got %+v", c)
			}
			secrets := []string{"sk-from-file", "db-password", "xoxb-from-variable", "xapp-in-place", "signing-secret"}
			for _, secret := range secrets {
				if !slices.Contains(c.Secrets(), secret) {
					t.Errorf("SHOW-7: %s would not be masked", secret)
				}
			}
		})
	}
}

func TestAWrongFileNamesTheLineAndTheFix(t *testing.T) {
	const agent = "agents:\n  echo:\n    runtime: claude\n    "
	for _, c := range []struct{ content, want string }{
		{"policy: [{tool: shel, action: deny}]", `"shel" matches no tool; did you mean "shell"?`},
		{"policy: [{tool: send, command: ls, action: deny}]", `only a rule for the tool shell can match a command`},
		{"policy: [{tool: shell, command: 'git *', action: deny}]", `"git *" is not the beginning of one command`},
		{"policy: [{tool: shell, command: [], action: allow}]", `give the beginning of a command`},
		{"policy: [{tool: bank.pay, action: deny}]", `"bank.pay" matches no tool`},
		{"policy: [{tool: send, action: allow, confirm: true}]", `a call that is allowed is not confirmed`},
		{"policy: [{tool: send, action: ask, deadline: 2d}]", `give a time from 1s to 24h`},
		{"escalate: [{after: 5m}, {after: 1m}]", `later than the one before`},
		{"mcp: {bank: {token: hunter2}}", `give either a url or a command`},
		{"mcp: {bank: {command: bank, personal: oauth}}", "a command takes `personal: token`"},
		{agent + "mcp: [bank]", "give the name of a server under the top-level `mcp`"},
		{agent + "output: {$ref: other.json}", `not a JSON Schema that stands alone`},
		{"\nlisen: x", `:2: lisen: there is no such key; did you mean "listen"?`},
		{"listen: 7700", `:1: listen: "7700" is not a host and a port; write it like 127.0.0.1:7700`},
		{"preview_domain: '*.example.com'", `:1: preview_domain: "*.example.com" is not a domain; give only the name`},
		{"public_url: http://a.example\npreview_domain: b.example", `:2: preview_domain: without TLS`},
		{"drain: 20", `:1: drain: "20" is not a length of time; write it like 20s`},
		{"drain: 1s\ndrain: 2s", `:2: drain: it is set on line 1 too; remove one`},
		{"ai_label: [AI]", `:1: ai_label: give one value here, in quotes`},
		{"ai_label: ''", `:1: ai_label: "" cannot open every message`},
		{"listen:127.0.0.1", `:1: write "key: value" lines here`},
		{"agents:\n\techo: {}", `:2: found character that cannot start any token; indent with spaces`},
		{"drain: 1s\n---\ndrain: 2s", `:2: a second document begins here`},
		{"database: mysql://hunter2@db", `:1: database: begin it with postgres://`},
		{"agents:\n  echo: {model: x}",
			`:2: agents.echo: it has no runtime; add "runtime: claude" or "runtime: codex"`},
		{"agents: {Echo: {runtime: x}}", `:1: agents.Echo: "Echo" cannot name an agent`},
		{"agents: &a {<<: *a, b: {}}", `:1: agents.b: it has no runtime`},
		{"runtimes: {codex: {path: /x}}", `:1: runtimes.codex.path: /x is not a program`},
		{strings.Repeat("#", 1<<20+1), ` is over 1 MiB`},
		{"providers: {openai: {api_key: '${GONE}'}}",
			`:1: providers.openai.api_key: the variable GONE is not set; export it`},
		{"providers: {openai: {api_key: {file: gone}}}", `no such file or directory; give the path`},
		{agent + "on_message: stear", `:4: agents.echo.on_message: "stear" is not known; did you mean "steer"?`},
		{agent + "allow: bob", `:4: agents.echo.allow: "bob" is not known; use members`},
		{agent + "allow:", `:4: agents.echo.allow: it has no value`},
		{agent + "network:\n    - a.example\n    - http://b", `:6: agents.echo.network: "http://b" is not a host`},
		{agent + "budget: {day: 2,5}", `:4: agents.echo.budget.5: there is no such key`},
		{agent + "budget: {day: €25}", `:4: agents.echo.budget.day: "€25" is not an amount of US dollars`},
		{agent + "max_steps: 0", `:4: agents.echo.max_steps: "0" is not a count`},
		{agent + "skills: [.]", `has no SKILL.md`},
		{agent + "login: per_person\nsandbox: none", `:5: sandbox: without one, an agent could read everyone's logins`},
		{"snapshots: s3://key:hunter2@bucket", `:1: snapshots: write it like s3://bucket/prefix`},
		{"snapshots: file:///not/mounted", `:1: snapshots: /not/mounted is not a folder`},
		{"forget_after: 6m", `:1: forget_after: that would erase conversations within a day`},
		{"runtimes: {claud: {path: /bin/sh}}",
			`:1: runtimes.claud: an ACP program needs a path and a provider; ` +
				`for one that Parley knows, did you mean "claude"?`},
		{agent + "repos: ['ext::sh -c hunter2']", `:4: agents.echo.repos: that is not a repository's address`},
		{agent + "repos: ['ftp://u:hunter2@h/r']", `:4: agents.echo.repos: begin it with https://`},
		{agent + "repos: [https://h/a/app, https://h/b/app.git]", `an earlier repository is in the folder "app"`},
		{agent + "repos: [{url: https://h/r, dir: ../x}]", `"../x" is not inside the working tree`},
		{agent + "repos: [{url: 'git@h:r', token: hunter2}]", `a token works only with an https:// URL`},
		{agent + "triggers: [{cron: 0 9 30 2 *, text: x}]", `"0 9 30 2 *" is not a schedule that ever comes`},
		{agent + "triggers: [{cron: '@daily', text: x, timezone: Berlin}]", `"Berlin" is not a time zone`},
		{agent + "handle: channel", `no agent can have that name`},
		{agent + "max_memory: 4", `"4" is not an amount of memory`},
		{"sandbox: kubernetes", ":1: sandbox: name Parley's own image"},
		{"kubernetes: {image: parley}", ":1: kubernetes: this has no effect alone"},
		{"sandbox: kubernetes\nkubernetes: {image: parley, probe: '127.0.0.1:80'}", "is not an address in the cluster"},
		{"sandbox: kubernetes\nkubernetes: {image: parley, registry: acme/bases}", "is not a repository in a registry"},
		{"sandbox: kubernetes\nkubernetes: {image: parley, reconnect_for: 1h}", "give from 1s to 10m"},
		{"sandbox: kubernetes\nkubernetes: {image: parley, pod: gvisor}", ":2: kubernetes.pod: give a Pod template"},
		{agent + "packages: [git]\nsandbox: kubernetes\nkubernetes: {image: parley}", "a Pod cannot install packages"},
		{agent + "mounts: [/opt]\nsandbox: kubernetes\nkubernetes: {image: parley}", "a Pod cannot have the server's"},
		{agent + "mounts: [/]", `:4: agents.echo.mounts: the sandbox has its own /`},
		{agent + "slack: {bot_token: xapp-hunter2}", `:4: agents.echo.slack.bot_token: a bot token begins with xoxb-`},
		{
			agent + "slack: {bot_token: xoxe.xoxb-1-hunter2, signing_secret: s}",
			`:4: agents.echo.slack.bot_token: the app has token rotation on`,
		},
		{agent + "slack: {bot_token: xoxb-hunter2}", `:4: agents.echo.slack: it cannot receive; add app_token`},
		{agent + "slack:\n      watch: #help",
			`:5: agents.echo.slack.watch: it has no value; give one, in quotes if it begins with "#"`},
		{agent + "\n  b: {runtime: codex, handle: echo}", `:5: agents.b.handle: the agent "echo" has it too`},
	} {
		_, err := config.Load(save(t, filepath.Join(t.TempDir(), "parley.yaml"), c.content), getenv)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q:\n got %v\nwant %s", c.content, err, c.want)
		}
	}
}

func TestAClientNeedsNoSecrets(t *testing.T) {
	const content = "data_dir: ~/d\nproviders: {openai: {api_key: '${GONE}'}}"
	path := save(t, filepath.Join(t.TempDir(), "parley.yaml"), content)
	if dir, err := config.DataDir(path, getenv); dir != "/home/someone/d" || err != nil {
		t.Errorf("got %q, %v", dir, err)
	}
}

func TestLIFE8RepositoriesAreReadAsPeoplePasteThem(t *testing.T) {
	c, err := config.Load(save(t, filepath.Join(t.TempDir(), "parley.yaml"), `agents:
  one: {runtime: claude, repos: "https://bot:p%40ssword@git.example/team/app.git/", setup: [make, make check]}
  many:
    runtime: codex
    network: [registries, docs.example]
    triggers: {cron: "0  9 * * 6-7", text: Report., timezone: UTC}
    repos:
      - git@git.example:lib.git
      - {url: "https://bot@git.example/team/app", token: "${BOT}", branch: release/2, dir: ./src/app/}
`), getenv)
	if err != nil {
		t.Fatal(err)
	}
	one, many := c.Agents[0], c.Agents[1]
	want := []git.Repo{
		{URL: "https://git.example/team/app.git", User: "bot", Token: "p@ssword", Dir: "."},
		{URL: "git@git.example:lib.git", Dir: "lib"},
		{URL: "https://git.example/team/app", User: "bot", Token: "xoxb-from-variable", Branch: "release/2", Dir: "src/app"},
	}
	if !slices.Equal(append(one.Repos, many.Repos...), want) || one.Recipe.Setup[0].Text != "make\nmake check" ||
		!slices.Contains(c.Secrets(), "p@ssword") {
		t.Errorf("got %+v and %+v", one.Repos, many.Repos)
	}
	withDocs := append(slices.Clone(one.Network), "docs.example")
	if !slices.Contains(one.Network, "registries") || !slices.Equal(many.Network, withDocs) {
		t.Errorf("LIFE-1: their networks are %v and %v", one.Network, many.Network)
	}
	saturday := time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)
	if many.Schedules[0].Times.Next(saturday).Weekday() != time.Sunday {
		t.Error("LIFE-7: 7 is not Sunday")
	}
}
