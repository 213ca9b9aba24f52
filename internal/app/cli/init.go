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
	// surface is the one to set up, and app its settings as a line of YAML, unless it is skipped.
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			file := config.Path(s.file, os.Getenv)
			if _, err := os.Stat(file); err == nil {
				return fmt.Errorf("%s exists; edit it and run `parley doctor`, or give another --config", file)
			}
			i := slices.IndexFunc(config.Surfaces, func(s config.Surface) bool { return string(s.Name) == on && s.Person != "" })
			if i < 0 {
				return fmt.Errorf("%q is not a surface to talk on; use slack, github, linear, teams or discord", on)
			}
			askApp := u.askApp
			if u.surface = config.Surfaces[i]; u.surface.Name == slack.Name {
				askApp = u.askSlack
			}
			u.interview = interview{cmd.Context(), bufio.NewReader(io.LimitReader(cmd.InOrStdin(), 1<<20)), cmd.OutOrStdout()}
			for _, step := range []func() error{u.askAgent, u.askLogin, askApp, u.askOwner, func() error { return u.save(file) }} {
				if err := step(); err != nil {
					return err
				}
			}
			if err := errors.Join(u.install(file), doctor(cmd, file, false)); err != nil {
				return err
			}
			u.say("\nStart it with `%s`.", s.command("serve"))
			if u.slack.BotToken != "" {
				u.say("Then send @%s a direct message in Slack, or invite it to a channel and mention it.", u.agent)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&u.registry, "registry", pinned.Registry, "the npm registry's `URL`")
	cmd.Flags().StringVar(&u.slackURL, "slack-api-url", slack.APIURL, "Slack's API, as a `URL`")
	cmd.Flags().StringVar(&on, "surface", string(slack.Name), "the `NAME` of the surface to put the agent on")
	cmd.Flags().StringToStringVar(&u.extra, "set", nil, "another `KEY=VALUE` of that surface, such as its url")
	return cmd
}

func passes(ok func(string) bool, fix string) func(string) error {
	return func(s string) error {
		if !ok(s) {
			return errors.New(fix)
		}
		return nil
	}
}

func (u *setUp) askAgent() (err error) {
	u.agent, err = u.ask(question{text: "A name for the agent", usual: "echo", check: passes(config.AgentName.MatchString, `Use up to 32 lower-case letters, digits, "-" and "_".`)})
	if err == nil {
		u.runtime, err = u.ask(question{text: "Its runtime, claude or codex", usual: "claude", check: passes(func(s string) bool { return s == "claude" || s == "codex" }, "Type claude or codex.")})
	}
	return err
}

func (u *setUp) askLogin() error {
	u.login = config.EnvironmentLogin(config.ProviderOf[u.runtime], os.Getenv)
	text := fmt.Sprintf("An API key for %s (none: each person connects their own)", u.login.Provider)
	inherited := u.login.APIKey
	if inherited != "" {
		text = fmt.Sprintf("An API key for %s (none: the one in %s)", u.login.Provider, config.KeyVariable(u.login.Provider))
	}
	_, err := u.ask(question{text: text, secret: true, check: func(key string) error {
		if u.login.APIKey = cmp.Or(key, inherited); u.login.APIKey == "" {
			return nil
		}
		return model.Check(u.ctx, &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: 20 * time.Second}, model.NewLogin(u.login))
	}})
	return err
}

func (u *setUp) askSlack() error {
	u.slack = slack.Options{APIURL: strings.TrimRight(u.slackURL, "/") + "/", Command: "/" + u.agent[:min(len(u.agent), 31)]}
	u.say("\nOpen this link, pick your workspace, and create the app. Then install it, under OAuth & Permissions.\n\n%s\n", slack.CreateLink(u.agent, u.slack.Command))
	check := func(token *string, prefix string) func(string) error {
		return func(given string) error {
			if *token = given; !strings.HasPrefix(given, prefix) {
				return fmt.Errorf("it begins with %s", prefix)
			}
			_, err := server.CheckApp(u.ctx, agent.App{Setup: u.slack})
			return err
		}
	}
	_, err := u.ask(question{text: "The Bot User OAuth Token from that page (none: no Slack)", secret: true, check: func(token string) error {
		if u.slack.BotToken = ""; token == "" {
			return nil
		}
		return check(&u.slack.BotToken, "xoxb-")(token)
	}})
	if err != nil || u.slack.BotToken == "" {
		return err
	}
	u.say("Under Basic Information, generate an App-Level Token with the scope connections:write.")
	_, err = u.ask(question{text: "That token", secret: true, check: check(&u.slack.AppToken, "xapp-")})
	return err
}

// askApp asks for all of an app's keys again until they work.
func (u *setUp) askApp() error {
	u.say("\n%s", strings.Replace(u.surface.Guide, "URL", fmt.Sprintf("https://YOUR_SERVER/%s/%s/events", u.surface.Name, u.agent), 1))
	for {
		var pairs []string
		for name, value := range u.extra {
			pairs = append(pairs, fmt.Sprintf("%q: %q", name, value))
		}
		for _, key := range u.surface.Keys {
			value, err := u.ask(question{text: key.Ask, secret: key.Secret, check: passes(func(s string) bool { return s != "" }, "It is needed.")})
			if err != nil {
				return err
			}
			format := "%s: %q"
			if key.File && !strings.HasPrefix(value, "~/") {
				value, _ = filepath.Abs(value) // the check says if it cannot be read
			}
			if key.File {
				format = "%s: {file: %q}"
			}
			pairs = append(pairs, fmt.Sprintf(format, key.Name, value))
		}
		u.app = "{" + strings.Join(pairs, ", ") + "}"
		app, err := config.ReadApp(u.surface, u.app, os.Getenv)
		if err == nil {
			_, err = server.CheckApp(u.ctx, app)
		}
		if err == nil {
			return nil
		}
		u.say("%v", err)
	}
}

func (u *setUp) askOwner() (err error) {
	u.owner, err = u.ask(question{text: "A name for your own account, the owner's", usual: "owner", check: passes(account.ValidName, "Use one word.")})
	if err == nil && u.slack.BotToken+u.app != "" {
		u.ownerID, err = u.ask(question{
			text:  fmt.Sprintf("Your id on %s; %s (none: link it later)", u.surface.Name, u.surface.Find),
			check: passes(regexp.MustCompile(`^$|`+u.surface.Person).MatchString, "That is not such an id."),
		})
	}
	return err
}

// save writes the file for its owner alone, since it has the secrets in it.
func (u *setUp) save(file string) error {
	var text strings.Builder
	line := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(&text, format+"\n", args...)
		}
	}
	line(u.login.APIKey != "", "providers:\n  %s:\n    api_key: %q\n    base_url: %q", u.login.Provider, u.login.APIKey, u.login.BaseURL)
	line(true, "users:\n  %q:\n    role: owner", u.owner)
	line(u.ownerID != "", "    %s: %q", u.surface.Name, u.ownerID)
	line(true, "agents:\n  %q:\n    runtime: %s", u.agent, u.runtime)
	line(u.login.APIKey == "", "    login: per_person")
	line(u.app != "", "    %s: %s", u.surface.Name, u.app)
	if s := u.slack; s.BotToken != "" {
		line(true, "    slack:\n      bot_token: %q\n      app_token: %q\n      command: %s", s.BotToken, s.AppToken, s.Command)
		line(s.APIURL != slack.APIURL, "      api_url: %q", s.APIURL)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text.String()), 0o600)); err != nil {
		return err
	}
	u.say("\nSaved %s.", file)
	return nil
}

func (u *setUp) install(file string) error {
	dir, err := config.DataDir(file, os.Getenv)
	p := server.Programs[slices.IndexFunc(server.Programs, func(p server.Program) bool { return p.Name == u.runtime })]
	if err != nil || p.Pinned(dir) != "" {
		return err
	}
	u.say("Downloading %s %s.", p.Name, p.Version)
	if _, err := p.Install(u.ctx, server.RuntimesDir(dir), u.registry); err != nil {
		return fmt.Errorf("%w; try again with `parley runtimes install`", err)
	}
	return nil
}
