package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/internal/account"
	"parley/internal/config"
	"parley/internal/gateway/model"
	"parley/internal/runtime/pinned"
	"parley/internal/server"
	"parley/internal/surface/slack"
)

// setUp is a first configuration in the making.
type setUp struct {
	interview
	registry, slackURL string

	agent, runtime string
	login          model.Login
	slack          config.Slack
	owner, ownerID string
}

func initCommand(s *settings) *cobra.Command {
	var u setUp
	cmd := &cobra.Command{
		Use: "init", Short: "Set up a first agent, step by step", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file := config.Path(s.file, os.Getenv)
			if _, err := os.Stat(file); err == nil {
				return fmt.Errorf("%s exists; edit it and run `parley doctor`, or give another --config", file)
			}
			u.interview = interview{cmd.Context(), bufio.NewReader(cmd.InOrStdin()), cmd.OutOrStdout()}
			for _, step := range []func() error{u.askAgent, u.askLogin, u.askSlack, u.askOwner, func() error { return u.save(file) }} {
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
	cmd.Flags().StringVar(&u.slackURL, "slack-api-url", config.SlackURL, "Slack's API, as a `URL`")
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
		return model.Check(u.ctx, &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: 20 * time.Second}, u.login)
	}})
	return err
}

func (u *setUp) askSlack() error {
	u.slack = config.Slack{APIURL: strings.TrimRight(u.slackURL, "/") + "/", Command: "/" + u.agent[:min(len(u.agent), 31)]}
	u.say("\nOpen this link, pick your workspace, and create the app. Then install it, under OAuth & Permissions.\n\n%s\n", slack.CreateLink(u.agent, u.slack.Command))
	check := func(token *string, prefix string) func(string) error {
		return func(given string) error {
			if *token = given; !strings.HasPrefix(given, prefix) {
				return fmt.Errorf("it begins with %s", prefix)
			}
			_, err := server.SlackApp(u.slack, http.DefaultTransport, slog.New(slog.DiscardHandler)).Check(u.ctx, nil)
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

func (u *setUp) askOwner() (err error) {
	u.owner, err = u.ask(question{text: "A name for your own account, the owner's", usual: "owner", check: passes(account.ValidName, "Use one word.")})
	if err == nil && u.slack.BotToken != "" {
		u.ownerID, err = u.ask(question{
			text:  `Your Slack member id, from "Copy member ID" in your profile (none: link it later)`,
			check: passes(regexp.MustCompile(`^$|`+config.SlackPerson).MatchString, "It looks like U0123ABCD."),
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
	line(u.ownerID != "", "    slack: %s", u.ownerID)
	line(true, "agents:\n  %q:\n    runtime: %s", u.agent, u.runtime)
	line(u.login.APIKey == "", "    login: per_person")
	if s := u.slack; s.BotToken != "" {
		line(true, "    slack:\n      bot_token: %q\n      app_token: %q\n      command: %s", s.BotToken, s.AppToken, s.Command)
		line(s.APIURL != config.SlackURL, "      api_url: %q", s.APIURL)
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
