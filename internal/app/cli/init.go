package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/internal/agent"
	"parley/internal/app/config"
	"parley/internal/app/server"
	"parley/internal/gateway/model"
	"parley/internal/people/account"
	"parley/internal/runtime/pinned"
	"parley/internal/surface/slack"
)

// setUp is a first configuration in the making.
type setUp struct {
	interview
	registry, slackURL string

	agent, runtime string
	login          model.Settings
	slack          slack.Options
	// surface is the surface to set up. app holds its settings as a line of YAML, and is empty for Slack.
	surface        config.Surface
	app            string
	extra          map[string]string
	owner, ownerID string
}

func initCommand(s *settings) *cobra.Command {
	var u setUp
	var on string
	cmd := &cobra.Command{
		Use: "init", Short: "Set up a first agent, step by step", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return u.run(cmd, s, on) },
	}
	cmd.Flags().StringVar(&u.registry, "registry", pinned.Registry, "the npm registry's `URL`")
	cmd.Flags().StringVar(&u.slackURL, "slack-api-url", slack.APIURL, "Slack's API, as a `URL`")
	cmd.Flags().StringVar(&on, "surface", string(slack.Name), "the `NAME` of the surface to put the agent on")
	cmd.Flags().StringToStringVar(&u.extra, "set", nil, "another `KEY=VALUE` of that surface, such as its url")
	return cmd
}

func (u *setUp) run(cmd *cobra.Command, s *settings, on string) error {
	file := config.Path(s.file, os.Getenv)
	if _, err := os.Stat(file); err == nil {
		return fmt.Errorf("%s exists; edit it and run `parley doctor`, or give another --config", file)
	}
	i := slices.IndexFunc(config.Surfaces, func(s config.Surface) bool { return string(s.Name) == on && s.Person != "" })
	if i < 0 {
		return fmt.Errorf("%q is not a surface to talk on; use slack, github, linear, teams or discord", on)
	}
	u.surface = config.Surfaces[i]
	answers := bufio.NewReader(io.LimitReader(cmd.InOrStdin(), 1<<20))
	u.interview = interview{ctx: cmd.Context(), lines: answers, out: cmd.OutOrStdout()}

	askApp := u.askApp
	if u.surface.Name == slack.Name {
		askApp = u.askSlack
	}
	for _, ask := range []func() error{u.askAgent, u.askLogin, askApp, u.askOwner} {
		if err := ask(); err != nil {
			return err
		}
	}
	if err := u.save(file); err != nil {
		return err
	}
	// The checks run after a failed download too, so that one run shows all that is left to mend.
	installErr := u.install(file)
	doctorErr := doctor(cmd, file, false)
	if err := errors.Join(installErr, doctorErr); err != nil {
		return err
	}
	u.say("\nStart it with `%s`.", s.command("serve"))
	if u.slack.BotToken != "" {
		u.say("Then send @%s a direct message in Slack, or invite it to a channel and mention it.", u.agent)
	}
	return nil
}

// passes makes a question's check, which answers a wrong value with fix.
func passes(ok func(string) bool, fix string) func(string) error {
	return func(s string) error {
		if !ok(s) {
			return errors.New(fix)
		}
		return nil
	}
}

func (u *setUp) askAgent() (err error) {
	u.agent, err = u.ask(question{
		text:  "A name for the agent",
		usual: "echo",
		check: passes(config.AgentName.MatchString, `Use up to 32 lower-case letters, digits, "-" and "_".`),
	})
	if err != nil {
		return err
	}
	u.runtime, err = u.ask(question{
		text:  "Its runtime, claude or codex",
		usual: "claude",
		check: passes(func(s string) bool { return s == "claude" || s == "codex" }, "Type claude or codex."),
	})
	return err
}

func (u *setUp) askLogin() error {
	u.login = config.EnvironmentSettings(config.ProviderOf(u.runtime), os.Getenv)
	text := fmt.Sprintf("An API key for %s (none: each person connects their own)", u.login.Provider)
	inherited := u.login.APIKey
	if inherited != "" {
		text = fmt.Sprintf("An API key for %s (none: the one in %s)", u.login.Provider, config.KeyVariable(u.login.Provider))
	}
	_, err := u.ask(question{text: text, secret: true, check: func(key string) error {
		if u.login.APIKey = cmp.Or(key, inherited); u.login.APIKey == "" {
			return nil
		}
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: 20 * time.Second}
		return model.CheckKey(u.ctx, transport, model.NewLogin(u.login), "")
	}})
	return err
}

func (u *setUp) askSlack() error {
	command := "/" + u.agent[:min(len(u.agent), 31)]
	u.slack = slack.Options{APIURL: strings.TrimRight(u.slackURL, "/") + "/", Command: command}
	u.say("\nOpen this link, pick your workspace, and create the app. Then install it, under OAuth & Permissions.")
	u.say("\n%s\n", slack.CreateLink(u.agent, command))
	_, err := u.ask(question{
		text:   "The Bot User OAuth Token from that page (none: no Slack)",
		secret: true,
		check: func(token string) error {
			u.slack.BotToken = token
			if token == "" {
				return nil
			}
			return u.checkSlack(token, "xoxb-")
		},
	})
	if err != nil || u.slack.BotToken == "" {
		return err
	}
	u.say("Under Basic Information, generate an App-Level Token with the scope connections:write.")
	_, err = u.ask(question{text: "That token", secret: true, check: func(token string) error {
		u.slack.AppToken = token
		return u.checkSlack(token, "xapp-")
	}})
	return err
}

// checkSlack checks the newest token's prefix, and then has Slack check the tokens given so far.
func (u *setUp) checkSlack(token, prefix string) error {
	if !strings.HasPrefix(token, prefix) {
		return fmt.Errorf("it begins with %s", prefix)
	}
	_, err := server.CheckApp(u.ctx, agent.App{Setup: u.slack})
	return err
}

// askApp asks for all of an app's keys again until they work.
func (u *setUp) askApp() (err error) {
	events := fmt.Sprintf("https://YOUR_SERVER/%s/%s/events", u.surface.Name, u.agent)
	u.say("\n%s", strings.Replace(u.surface.Guide, "URL", events, 1))
	for {
		if u.app, err = u.askKeys(); err != nil {
			return err
		}
		problem := u.checkApp()
		if problem == nil {
			return nil
		}
		u.say("%v", problem)
	}
}

// askKeys returns the app's settings as a line of YAML.
func (u *setUp) askKeys() (string, error) {
	var pairs []string
	for name, value := range u.extra {
		pairs = append(pairs, fmt.Sprintf("%q: %q", name, value))
	}
	needed := passes(func(s string) bool { return s != "" }, "It is needed.")
	for _, key := range u.surface.Keys {
		value, err := u.ask(question{text: key.Ask, secret: key.Secret, check: needed})
		if err != nil {
			return "", err
		}
		if !key.File {
			pairs = append(pairs, fmt.Sprintf("%s: %q", key.Name, value))
			continue
		}
		if !strings.HasPrefix(value, "~/") {
			value, _ = filepath.Abs(value) // checkApp says if the file cannot be read
		}
		pairs = append(pairs, fmt.Sprintf("%s: {file: %q}", key.Name, value))
	}
	return "{" + strings.Join(pairs, ", ") + "}", nil
}

func (u *setUp) checkApp() error {
	app, err := config.ReadApp(u.surface, u.app, os.Getenv)
	if err != nil {
		return err
	}
	_, err = server.CheckApp(u.ctx, app)
	return err
}

func (u *setUp) askOwner() (err error) {
	u.owner, err = u.ask(question{
		text:  "A name for your own account, the owner's",
		usual: "owner",
		check: passes(account.ValidName, "Use one word."),
	})
	if err != nil {
		return err
	}
	if u.slack.BotToken == "" && u.app == "" {
		return nil
	}
	u.ownerID, err = u.ask(question{
		text:  fmt.Sprintf("Your id on %s; %s (none: link it later)", u.surface.Name, u.surface.Find),
		check: passes(regexp.MustCompile(`^$|`+u.surface.Person).MatchString, "That is not such an id."),
	})
	return err
}

// save writes the file for its owner alone, since it has the secrets in it.
func (u *setUp) save(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(file, []byte(u.yaml()), 0o600); err != nil {
		return err
	}
	u.say("\nSaved %s.", file)
	return nil
}

func (u *setUp) yaml() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
	if u.login.APIKey != "" {
		line("providers:")
		line("  %s:", u.login.Provider)
		line("    api_key: %q", u.login.APIKey)
		line("    base_url: %q", u.login.BaseURL)
	}
	line("users:")
	line("  %q:", u.owner)
	line("    role: owner")
	if u.ownerID != "" {
		line("    %s: %q", u.surface.Name, u.ownerID)
	}
	line("agents:")
	line("  %q:", u.agent)
	line("    runtime: %s", u.runtime)
	if u.login.APIKey == "" {
		line("    login: per_person")
	}
	if u.app != "" {
		line("    %s: %s", u.surface.Name, u.app)
	}
	if u.slack.BotToken != "" {
		line("    slack:")
		line("      bot_token: %q", u.slack.BotToken)
		line("      app_token: %q", u.slack.AppToken)
		line("      command: %s", u.slack.Command)
		if u.slack.APIURL != slack.APIURL {
			line("      api_url: %q", u.slack.APIURL)
		}
	}
	return text.String()
}

func (u *setUp) install(file string) error {
	dir, err := config.DataDir(file, os.Getenv)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(server.Programs, func(p server.Program) bool { return p.Name == u.runtime })
	p := server.Programs[i]
	if p.Pinned(dir) != "" {
		return nil
	}
	u.say("Downloading %s %s.", p.Name, p.Version)
	if _, err := p.Install(u.ctx, server.RuntimesDir(dir), u.registry); err != nil {
		return fmt.Errorf("%w; try again with `parley runtimes install`", err)
	}
	return nil
}
