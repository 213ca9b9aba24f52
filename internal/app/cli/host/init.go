package host

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parley/internal/agent"
	"parley/internal/app/cli"
	"parley/internal/app/cli/interview"
	"parley/internal/app/config"
	"parley/internal/app/server"
	"parley/internal/domain/chat"
	"parley/internal/gateway/model"
	"parley/internal/people/account"
	"parley/internal/runtime/pinned"
	"parley/internal/surface/github"
	"parley/internal/surface/slack"
	"parley/internal/surface/teams"
)

// setUp is a first configuration in the making, or an addition to one.
type setUp struct {
	interview.Interview
	registry, slackURL string
	surface            config.Surface
	extra              map[string]string
	// appExists is set when the person has a GitHub App already.
	appExists bool

	file configFile
	// before is the configuration as it was found, or nil for a new one.
	before *config.Config
	// known is the agent, if before has it.
	known *agent.Agent
	answers
	saved bool
}

func initCommand(s *cli.Settings) *cobra.Command {
	var u setUp
	var on string
	cmd := &cobra.Command{
		Use: "init", Short: "Set up an agent, or put one on another surface, step by step", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return u.run(cmd, s, on) },
	}
	cmd.Flags().StringVar(&u.registry, "registry", pinned.Registry, "the npm registry's `URL`")
	cmd.Flags().StringVar(&u.slackURL, "slack-api-url", slack.APIURL, "Slack's API, as a `URL`")
	cmd.Flags().StringVar(&on, "surface", string(slack.Name), "the surface's `NAME`, one of: "+surfacesToTalkOn())
	cmd.Flags().StringToStringVar(&u.extra, "set", nil, "another `KEY=VALUE` of that surface, such as its url")
	cmd.Flags().BoolVar(&u.appExists, "existing-app", false, "on GitHub, ask for an app's keys instead of making an app")
	return cmd
}

func (u *setUp) run(cmd *cobra.Command, s *cli.Settings, on string) error {
	lines := bufio.NewReader(io.LimitReader(cmd.InOrStdin(), 1<<20))
	u.Interview = interview.Interview{Ctx: cmd.Context(), Lines: lines, Out: cmd.OutOrStdout()}
	if err := u.configure(config.Path(s.File, os.Getenv), on); err != nil {
		return err
	}
	// The checks run after a failed download too, so that one run shows all that is left to mend.
	installErr := u.install()
	doctorErr := doctor(cmd, u.file.path, false)
	if err := errors.Join(installErr, doctorErr); err != nil {
		return err
	}
	switch {
	case u.before == nil:
		u.Say("\nStart it with `%s`.", s.Command("serve"))
	case u.publicURL != "":
		u.Say("\nStart the server again, so that it takes up its public address.")
	default:
		u.Say("\nA server that is running takes this up by itself.")
	}
	if u.surface.Name == slack.Name && u.app != nil {
		u.Say("Then send @%s a direct message in Slack, or invite it to a channel and mention it.", u.agent)
	}
	return nil
}

// surfacesToTalkOn names the surfaces that have people.
func surfacesToTalkOn() string {
	var names []string
	for _, s := range config.Surfaces {
		if s.People().Pattern != "" {
			names = append(names, string(s.Name))
		}
	}
	return strings.Join(names, ", ")
}

// configure asks all the questions, and saves the answers.
func (u *setUp) configure(path, on string) error {
	i := slices.IndexFunc(config.Surfaces, func(s config.Surface) bool {
		return string(s.Name) == on && s.People().Pattern != ""
	})
	if i < 0 {
		return fmt.Errorf("%q is not a surface to talk on; use one of: %s", on, surfacesToTalkOn())
	}
	u.surface = config.Surfaces[i]
	if u.appExists && u.surface.Name != github.Name {
		return errors.New("--existing-app goes with --surface github")
	}
	u.file = configFile{path}
	for _, step := range u.steps() {
		err := step()
		switch {
		case err == nil:
		case u.saved:
			return fmt.Errorf("%w; %s is saved, and `parley doctor` says what is left to do", err, path)
		case errors.As(err, new(unsavedApp)):
			return err
		default:
			return fmt.Errorf("%w; nothing was saved", err)
		}
	}
	return nil
}

func (u *setUp) steps() []func() error {
	first := []func() error{u.open, u.askAgent, u.askLogin, u.checkAnswers}
	switch {
	case u.surface.Name == slack.Name:
		return append(first, u.askSlack, u.askOwner, u.save)
	case u.surface.Name == github.Name && !u.appExists:
		// GitHub gives an app's key once, so no question is left between making the app and saving it.
		g := &newGitHubApp{setUp: u}
		return append(first, g.begin, u.askPublicURL, g.askOrganisation, g.askRepos, u.askOwner, g.make, g.awaitInstall)
	case u.surface.Name == teams.Name:
		return append(first, u.askApp, u.askOwner, u.save, u.writeTeamsPackage)
	case u.surface.IsForge():
		return append(first, u.askPublicURL, u.askApp, u.askForgeRepos, u.askOwner, u.save)
	}
	return append(first, u.askApp, u.askOwner, u.save)
}

// open finds what would keep the answers from being saved, before any is asked for.
func (u *setUp) open() error {
	if err := u.file.checkWritable(); err != nil {
		return err
	}
	if !u.file.exists() {
		return nil
	}
	before, err := config.Load(u.file.path, os.Getenv)
	if err != nil {
		return fmt.Errorf("%w\nmend that first, or give another --config", err)
	}
	u.before = before
	u.Say("Adding to %s.", u.file.path)
	if len(before.Agents) == 0 {
		u.Say("It names no agent. The one that you add takes the place of those that the server offers by default.")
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
	q := interview.Question{Text: "A name for the agent", Usual: "echo", Check: u.checkAgent}
	if u.before != nil && len(u.before.Agents) > 0 {
		q.Text = "The name of an agent that you have, or of a new one"
		q.Usual = ""
		if i := slices.IndexFunc(u.before.Agents, u.lacksApp); i >= 0 {
			q.Usual = string(u.before.Agents[i].ID)
		}
	}
	u.agent, err = u.Ask(q)
	if err != nil || u.known != nil {
		return err
	}
	u.runtime, err = u.Ask(interview.Question{
		Text:  "Its runtime, claude or codex",
		Usual: "claude",
		Check: passes(func(s string) bool { return s == "claude" || s == "codex" }, "Type claude or codex."),
	})
	return err
}

func (u *setUp) checkAgent(name string) error {
	if !config.AgentName.MatchString(name) {
		return errors.New(`use up to 32 lower-case letters, digits, "-" and "_"`)
	}
	if u.before == nil {
		return nil
	}
	for _, a := range u.before.Agents {
		switch {
		case string(a.ID) == name && u.lacksApp(a):
			u.known = &a
		case string(a.ID) == name:
			return fmt.Errorf("%s is on %s already; name a new agent, or give another --surface", name, u.surface.Name)
		case a.Handle == name:
			return fmt.Errorf("that is the handle of the agent %s", a.ID)
		}
	}
	return nil
}

func (u *setUp) lacksApp(a agent.Agent) bool {
	return !slices.ContainsFunc(a.Apps, func(app agent.App) bool { return app.On == u.surface.Name })
}

func (u *setUp) askLogin() error {
	if u.known != nil {
		return nil
	}
	login := config.EnvironmentSettings(config.ProviderOf(u.runtime), os.Getenv)
	if u.before != nil {
		shared := u.before.Providers[login.Provider]
		if shared.HasLogin() {
			return nil
		}
		login = shared.Settings
	}
	text := fmt.Sprintf("An API key for %s (none: each person connects their own)", login.Provider)
	inherited := login.APIKey
	if inherited != "" {
		text = fmt.Sprintf("An API key for %s (none: the one in %s)", login.Provider, config.KeyVariable(login.Provider))
	}
	_, err := u.Ask(interview.Question{Text: text, Secret: true, Check: func(key string) error {
		if login.APIKey = cmp.Or(key, inherited); login.APIKey == "" {
			return nil
		}
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: 20 * time.Second}
		return model.CheckKey(u.Ctx, transport, model.NewLogin(login), "")
	}})
	u.login = login
	u.perPerson = login.APIKey == ""
	return err
}

func (u *setUp) askOwner() (err error) {
	if u.before == nil {
		u.owner, err = u.Ask(interview.Question{
			Text:  "A name for your own account, the owner's",
			Usual: "owner",
			Check: passes(account.ValidName, "Use one word."),
		})
	} else if u.app != nil {
		u.owner, err = u.chooseOwner()
	}
	if err != nil || u.owner == "" || u.app == nil {
		return err
	}
	isID := regexp.MustCompile(`^$|` + u.surface.People().Pattern)
	_, err = u.Ask(interview.Question{
		Text: fmt.Sprintf("Your id on %s; %s (none: link it later)", u.surface.Name, u.surface.People().Find),
		Check: func(id string) error {
			if !isID.MatchString(id) {
				return errors.New("that is not such an id")
			}
			u.ownerID = id
			return u.checkAnswers()
		},
	})
	return err
}

// chooseOwner picks among the configuration's owners who are not linked to the surface. It gives "" if there is none.
func (u *setUp) chooseOwner() (string, error) {
	isHere := func(id chat.Identity) bool {
		on, _ := id.Split()
		return on == u.surface.Name
	}
	var names []string
	for _, a := range u.before.Users {
		if a.Role == account.Owner && !slices.ContainsFunc(a.Identities, isHere) {
			names = append(names, a.Name)
		}
	}
	switch len(names) {
	case 0:
		return "", nil
	case 1:
		u.Say("The account %s can be linked to %s.", names[0], u.surface.Name)
		return names[0], nil
	}
	return u.Ask(interview.Question{
		Text:  fmt.Sprintf("Your own account, one of %s (none: link it later)", strings.Join(names, ", ")),
		Check: passes(func(s string) bool { return s == "" || slices.Contains(names, s) }, "Type one of those names."),
	})
}

func (u *setUp) install() error {
	if u.known != nil {
		return nil
	}
	dir, err := config.DataDir(u.file.path, os.Getenv)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(server.Programs, func(p server.Program) bool { return p.Name == u.runtime })
	p := server.Programs[i]
	if p.Pinned(dir) != "" {
		return nil
	}
	u.Say("Downloading %s %s.", p.Name, p.Version)
	if _, err := p.Install(u.Ctx, server.RuntimesDir(dir), u.registry); err != nil {
		return fmt.Errorf("%w; try again with `parley runtimes install`", err)
	}
	return nil
}
