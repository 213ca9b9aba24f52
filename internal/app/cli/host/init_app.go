package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/app/cli/interview"
	"parley/internal/app/config"
	"parley/internal/app/server"
	"parley/internal/surface/slack"
)

func (u *setUp) askSlack() error {
	command := "/" + u.agent[:min(len(u.agent), 31)]
	options := slack.Options{APIURL: strings.TrimRight(u.slackURL, "/") + "/", Command: command}
	// check looks at the newest token's prefix, and then has Slack check the tokens given so far.
	check := func(token, prefix string) error {
		if err := slack.RefuseRotating(token); err != nil {
			return err
		}
		if !strings.HasPrefix(token, prefix) {
			return fmt.Errorf("it begins with %s", prefix)
		}
		_, err := server.CheckApp(u.Ctx, agent.App{Setup: options})
		return err
	}
	u.Say("\nOpen this link, pick your workspace, and create the app. Then install it, under OAuth & Permissions.")
	u.Say("\n%s\n", slack.CreateLink(u.agent, command))
	_, err := u.Ask(interview.Question{
		Text:   "The Bot User OAuth Token from that page (none: no Slack)",
		Secret: true,
		Check: func(token string) error {
			options.BotToken = token
			if token == "" {
				return nil
			}
			return check(token, "xoxb-")
		},
	})
	if err != nil || options.BotToken == "" {
		return err
	}
	u.Say("Under Basic Information, generate an App-Level Token with the scope connections:write.")
	_, err = u.Ask(interview.Question{Text: "That token", Secret: true, Check: func(token string) error {
		options.AppToken = token
		return check(token, "xapp-")
	}})
	u.app = []setting{
		{key: "bot_token", value: options.BotToken, secret: true},
		{key: "app_token", value: options.AppToken, secret: true},
		{key: "command", value: command},
	}
	if options.APIURL != slack.APIURL {
		u.app = append(u.app, setting{key: "api_url", value: options.APIURL})
	}
	return err
}

// webhook is the address for the app's events.
func (u *setUp) webhook() string {
	return fmt.Sprintf("%s/%s/%s/events", cmp.Or(u.serverURL(), "https://YOUR_SERVER"), u.surface.Name, u.agent)
}

// askApp asks for all of an app's keys again until they work.
func (u *setUp) askApp() error {
	u.Say("\n%s", strings.Replace(u.surface.Guide, "URL", u.webhook(), 1))
	typed := map[string]string{}
	for {
		if err := u.askKeys(typed); err != nil {
			return err
		}
		problem := u.checkApp()
		// If --set has given every key, there is nothing to ask again.
		if problem == nil || len(typed) == 0 {
			return problem
		}
		u.Complain(problem)
	}
}

// askKeys asks for what --set has not given. typed holds the last answers, which need not be typed again.
func (u *setUp) askKeys(typed map[string]string) error {
	u.app = u.givenSettings()
	for _, key := range u.surface.Keys {
		if u.extra[key.Name] != "" {
			continue
		}
		q := interview.Question{Text: key.Ask, Secret: key.Secret, Check: func(answer string) error {
			typed[key.Name] = cmp.Or(answer, typed[key.Name])
			if typed[key.Name] == "" {
				return errors.New("it is needed")
			}
			return nil
		}}
		if typed[key.Name] != "" {
			q.Text += " (none: the same again)"
		}
		if _, err := u.Ask(q); err != nil {
			return err
		}
		u.app = append(u.app, settingOf(key, typed[key.Name]))
	}
	return nil
}

// givenSettings are those of --set.
func (u *setUp) givenSettings() (all []setting) {
	for _, name := range slices.Sorted(maps.Keys(u.extra)) {
		key := config.Key{Name: name}
		if i := slices.IndexFunc(u.surface.Keys, func(k config.Key) bool { return k.Name == name }); i >= 0 {
			key = u.surface.Keys[i]
		}
		all = append(all, settingOf(key, u.extra[name]))
	}
	return all
}

func settingOf(key config.Key, value string) setting {
	if key.File && !strings.HasPrefix(value, "~/") {
		value, _ = filepath.Abs(value) // checkApp says if the file cannot be read
	}
	return setting{key: key.Name, value: value, secret: key.Secret, file: key.File}
}

// previewApp reads the app as the configuration will have it.
func (u *setUp) previewApp() (agent.App, error) {
	cfg, err := u.preview()
	if err != nil {
		return agent.App{}, err
	}
	for _, a := range cfg.Agents {
		for _, app := range a.Apps {
			if string(a.ID) == u.agent && app.On == u.surface.Name {
				return app, nil
			}
		}
	}
	return agent.App{}, fmt.Errorf("%s no longer has the app", u.file.path)
}

func (u *setUp) checkApp() error {
	app, err := u.previewApp()
	if err != nil {
		return err
	}
	_, err = server.CheckApp(u.Ctx, app)
	return err
}
