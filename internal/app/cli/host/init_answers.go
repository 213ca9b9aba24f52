package host

import (
	"os"
	"strings"

	"parley/internal/app/config"
	"parley/internal/gateway/model"
	"parley/internal/lib/textfile"
)

// answers are what the configuration is to gain. Whatever is empty is left out.
type answers struct {
	// runtime is empty for an agent that the configuration has.
	agent, runtime string
	login          model.Settings
	perPerson      bool
	publicURL      string
	app            []setting
	repos          []string
	owner, ownerID string
}

// setting is a key of an app or a provider.
type setting struct {
	key, value string
	// file is set when value is the path of a file that holds the value.
	secret, file bool
}

func (s setting) entry() textfile.Entry {
	if s.file {
		return textfile.Under(s.key, textfile.Entry{Key: "file", Value: s.value})
	}
	return textfile.Entry{Key: s.key, Value: s.value}
}

// apiKey is empty if there is none to save.
func (a answers) apiKey() []setting {
	if a.login.APIKey == "" {
		return nil
	}
	return []setting{{key: "api_key", value: a.login.APIKey, secret: true}}
}

func entriesOf(settings []setting) (all []textfile.Entry) {
	for _, s := range settings {
		all = append(all, s.entry())
	}
	return all
}

// entries spells the answers, with these settings for the provider's key and for the app.
func (u *setUp) entries(apiKey, app []setting) (all []textfile.Entry) {
	if u.publicURL != "" {
		all = append(all, textfile.Entry{Key: "public_url", Value: u.publicURL})
	}
	if apiKey != nil {
		provider := append(entriesOf(apiKey), textfile.Entry{Key: "base_url", Value: u.login.BaseURL, Optional: true})
		all = append(all, textfile.Under("providers", textfile.Under(string(u.login.Provider), provider...)))
	}

	var owner []textfile.Entry
	if u.owner != "" && u.before == nil {
		owner = append(owner, textfile.Entry{Key: "role", Value: "owner"})
	}
	if u.ownerID != "" {
		owner = append(owner, textfile.Entry{Key: string(u.surface.Name), Value: u.ownerID})
	}
	if owner != nil {
		all = append(all, textfile.Under("users", textfile.Under(u.owner, owner...)))
	}

	var keys []textfile.Entry
	if u.runtime != "" {
		keys = append(keys, textfile.Entry{Key: "runtime", Value: u.runtime})
	}
	if u.perPerson {
		keys = append(keys, textfile.Entry{Key: "login", Value: "per_person"})
	}
	if app != nil {
		keys = append(keys, textfile.Under(string(u.surface.Name), entriesOf(app)...))
	}
	if u.repos != nil {
		keys = append(keys, textfile.Entry{Key: "repos", List: u.repos})
	}
	if keys != nil {
		all = append(all, textfile.Under("agents", textfile.Under(u.agent, keys...)))
	}
	return all
}

// preview reads the configuration as it will be with the answers so far.
func (u *setUp) preview() (*config.Config, error) {
	if u.saved {
		return config.Load(u.file.path, os.Getenv)
	}
	data, err := u.file.extended(u.entries(u.apiKey(), u.app))
	if err != nil {
		return nil, err
	}
	return config.Parse(u.file.path, data, os.Getenv)
}

func (u *setUp) checkAnswers() error {
	_, err := u.preview()
	return err
}

// save reads the file anew, so that it keeps an edit that was made during the questions.
func (u *setUp) save() error {
	if err := u.checkAnswers(); err != nil {
		return err
	}
	apiKey, err := u.storeSecrets(string(u.login.Provider), u.apiKey())
	if err != nil {
		return err
	}
	app, err := u.storeSecrets(u.agent+"-"+string(u.surface.Name), u.app)
	if err != nil {
		return err
	}
	data, err := u.file.extended(u.entries(apiKey, app))
	if err != nil {
		return err
	}
	if err := u.file.replace(data); err != nil {
		return err
	}
	u.saved = true
	u.Say("\nSaved %s.", u.file.path)
	return nil
}

// storeSecrets puts each secret in a file of its own if the configuration exists, since others may read that, or it may
// be under version control. A new configuration is for its owner alone, and holds the secrets itself.
func (u *setUp) storeSecrets(prefix string, settings []setting) (stored []setting, _ error) {
	for _, s := range settings {
		namesVariable := strings.Contains(s.value, "${")
		if s.secret && !s.file && !namesVariable && u.file.exists() {
			name, err := u.file.putBeside(prefix, s.key, s.value)
			if err != nil {
				return nil, err
			}
			s = setting{key: s.key, value: name, file: true}
		}
		stored = append(stored, s)
	}
	return stored, nil
}
