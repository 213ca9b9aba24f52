package host

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"parley/internal/surface/github"
	"parley/test/discordtest"
	"parley/test/scripted"
	"parley/test/webtest"
)

const (
	publicURL = "https://parley.example.com"
	keyFiles  = "echo-github-42.pem -rw-------, echo-github-42.webhook_secret -rw-------"
	// oneAgent has all that init would ask for, besides the organisation and the repositories.
	oneAgent = "public_url: " + publicURL + "\nagents:\n  echo:\n    runtime: claude\n"
)

// wantApp checks that the configuration has the keys that GitHub gave.
func (s *session) wantApp() {
	s.Helper()
	_, a := s.saved()
	got, want := a.Apps[len(a.Apps)-1].Setup.(github.Options), s.github.Options
	s.same("the keys", got.AppID+got.PrivateKey+got.WebhookSecret,
		want.AppID+strings.TrimSpace(want.PrivateKey)+want.WebhookSecret)
}

func TestINIT1INIT3TheAppIsMadeInTheOrganisationAndInstalled(t *testing.T) {
	s := newSession(t, "")
	s.start("github", "", "", "",
		"parley.example.com", "http://localhost:7700", publicURL+"/",
		"", "acme corp", s.github.URL+"/acme/",
		"labs/app", "app a:b", "app, "+s.github.URL+"/acme/docs.git acme/* app",
		"ana", "ana", "1")
	for _, complaint := range []string{
		"begin it with https://", "takes no webhook", "give its name", "give its name", "private to acme",
		`"a:b" is not a repository`, "not such an id",
	} {
		s.await(complaint)
	}
	back := s.createHere()
	s.answer("")
	s.await("no browser has come back")
	_, installPage, _ := s.visit(back, nil)
	s.same("the next page", installPage, s.github.URL+"/github-apps/echo/installations/new")
	if _, again, _ := s.visit(back, nil); again != installPage {
		t.Errorf("a reload leads to %q", again)
	}
	s.answer("", "")
	s.await(`(?s)as @echo\..*` + installPage + `.*not installed anywhere`)
	s.install(installPage)
	s.answer("")
	s.end()

	s.github.With(func() {
		m := s.registry.Manifest
		s.same("the app", fmt.Sprint(s.registry.Owner, " ", m.Name, " ", m.Hook.URL, " ", m.Public),
			"acme echo-acme "+publicURL+"/github/echo/events false")
		if !maps.Equal(m.Permissions, github.Permissions()) || !slices.Equal(m.Events, github.Events()) {
			t.Errorf("the manifest is %+v", m)
		}
	})
	s.wantApp()
	cfg, a := s.saved()
	s.same("the rest", fmt.Sprint(cfg.PublicURL, cfg.Users[0].Identities, cfg.Users[0].Role, a.PerPerson),
		publicURL+"[github:1]owner"+"true")
	if len(a.Repos) != 2 || a.Repos[1].URL != s.github.URL+"/acme/docs" || len(a.RepoPatterns) != 1 {
		t.Errorf("the repositories are %+v and %+v", a.Repos, a.RepoPatterns)
	}
	s.same("the files", s.folder(), keyFiles+", parley.yaml -rw-------")
}

func TestINIT1TheFormGoesToTheAccountThatWasNamed(t *testing.T) {
	long := strings.Repeat("a-", 19) + "a"
	for organisation, want := range map[string]string{
		"":     "/settings/apps/new?state=s echo-parley",
		"acme": "/organizations/acme/settings/apps/new?state=s echo-acme",
		long:   "/organizations/" + long + "/settings/apps/new?state=s echo-" + long[:29],
	} {
		action, manifest := github.Manifest{Organisation: organisation, Agent: "echo", State: "s"}.Form("https://github.com")
		name := regexp.MustCompile(`"name":"(.*?)"`).FindStringSubmatch(manifest)[1]
		if got := action + " " + name; got != "https://github.com"+want {
			t.Errorf("%q: %s", organisation, got)
		}
	}
}

func TestINIT2ABrowserElsewhereNeedsNoWayToTheServer(t *testing.T) {
	s := newSession(t, oneAgent+"    push_workflows: true\n    repos: https://example.com/a/b\n")
	s.start("github", "", "My account")
	s.await("keeps the repos")
	back := s.createElsewhere()
	forged := strings.Replace(back, "state=", "state=X", 1)
	if status, _, _ := s.visit(forged, nil); status != http.StatusForbidden {
		t.Errorf("another state gave %d", status)
	}
	s.github.FailNext("POST", "/app-manifests/{code}/conversions", http.StatusBadGateway)
	s.answer(forged, s.github.URL+"/settings/apps/new?state=a", "../../app", back, "0123", " '"+back+"' ", "later")
	s.await(`(?s)from another run.*has no code.*not a code.*502.*does not know that code.*Saved`)
	s.end()
	s.wantApp()
	s.github.With(func() {
		s.same("the app", s.registry.Owner+" "+s.registry.Manifest.Permissions["workflows"], "ana write")
	})
}

func TestINIT4CtrlCLosesNoKey(t *testing.T) {
	t.Run("before the code is redeemed", func(t *testing.T) {
		s := newSession(t, oneAgent)
		s.start("github", "", "acme", "")
		back, err := url.Parse(s.createElsewhere())
		s.must(err)
		s.interrupt()
		s.end("interrupted; nothing was saved")
		s.same("the files", s.folder()+s.text(), "parley.yaml -rw-r--r--"+oneAgent)

		s.start("github", "", "acme", "", back.Query().Get("code"), "later")
		s.end()
		s.wantApp()
	})
	for name, arrive := range map[string]func(*session){
		"while a pasted code is redeemed": func(s *session) { s.answer(s.createElsewhere()) },
		"while the browser's code is redeemed": func(s *session) {
			// The command may end before the browser has its answer.
			if response, err := http.Get(s.createHere()); err == nil {
				response.Body.Close()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, oneAgent)
			s.start("github", "", "acme", "")
			s.github.With(func() { s.registry.BeforeAnswer = s.interrupt })
			arrive(s)
			s.end("interrupted", "parley.yaml is saved")
			s.wantApp()
		})
	}
}

func TestINIT4AnAppThatCannotBeSavedIsNotLost(t *testing.T) {
	t.Run("the configuration has been broken", func(t *testing.T) {
		s := newSession(t, oneAgent)
		s.start("github", "", "acme", "")
		back := s.createHere()
		s.must(os.WriteFile(s.file, []byte("agents: ["), 0o644))
		if status, _, _ := s.visit(back, nil); status != http.StatusInternalServerError {
			t.Errorf("the browser got %d", status)
		}
		s.interrupt()
		s.end("by hand", `app_id: "42"`, `file: "echo-github-42.pem"`)
		s.same("the files", s.folder()+s.text(), keyFiles+", parley.yaml -rw-r--r--agents: [")
		key, err := os.ReadFile(filepath.Join(filepath.Dir(s.file), "echo-github-42.pem"))
		s.must(err)
		s.same("the key", string(key), s.github.Options.PrivateKey)
	})
	t.Run("no file can be written", func(t *testing.T) {
		s := newSession(t, oneAgent)
		s.start("github", "", "acme", "")
		back := s.createElsewhere()
		s.must(os.RemoveAll(filepath.Dir(s.file)))
		s.answer(back)
		s.end("by hand", fmt.Sprintf("private_key: %q", s.github.Options.PrivateKey), s.github.Options.WebhookSecret)
	})
}

func TestINIT4WhatWouldFailLaterFailsBeforeAnAppIsMade(t *testing.T) {
	for want, c := range map[string]struct{ file, key, value string }{
		"mend that first":      {file: oneAgent + "    colour: a\n"},
		"through an anchor":    {file: "agents:\n  echo: &a {runtime: claude}\n  b: {<<: *a}\n"},
		"takes no webhook":     {file: strings.Replace(oneAgent, publicURL, "http://127.0.0.1:7700", 1)},
		`did you mean "url"`:   {oneAgent, "uri", "https://ghe.example.com"},
		"is not a web address": {oneAgent, "url", "ghe.example.com"},
		"add --existing-app":   {oneAgent, "app_id", "42"},
	} {
		s := newSession(t, c.file)
		if c.key != "" {
			s.setUp.extra[c.key] = c.value
		}
		s.start("github", "")
		s.end(want, "nothing was saved")
		s.same("the files", s.folder()+s.text(), "parley.yaml -rw-r--r--"+c.file)
	}
}

func TestINIT4AnAgentThatCouldNotRunIsRefusedBeforeItsApp(t *testing.T) {
	s := newSession(t, "sandbox: none\n")
	s.start("slack", "", "", "")
	s.end("an agent could read everyone's logins", "nothing was saved")
}

func TestINIT5ASurfaceIsAddedToAFileAsItWasSaved(t *testing.T) {
	const users = "\ufeff# Ours.\r\nusers:\r\n  ana:\r\n    role: owner\r\n"
	const agents = "\r\nagents:\r\n  echo:  # the first\r\n" +
		"    runtime: 'claude'\r\n    slack: {bot_token: \"${BOT}\", app_token: xapp-1}"
	s := newSession(t, users+agents)
	t.Setenv("BOT", "xoxb-1")
	elsewhere := filepath.Join(t.TempDir(), "real.yaml")
	s.must(os.Chmod(s.file, 0o640))
	s.must(os.Rename(s.file, elsewhere))
	s.must(os.Symlink(elsewhere, s.file))
	s.start("github", "", publicURL, "acme", "app", "1")
	back := s.createElsewhere()
	const edit = "# An edit in the meantime.\r\n"
	s.must(os.WriteFile(s.file, []byte(users+edit+agents), 0o640))
	s.answer(back, "later")
	s.end()

	added := `
    github:
      app_id: "42"
      private_key:
        file: "echo-github-42.pem"
      webhook_secret:
        file: "echo-github-42.webhook_secret"
      url: "` + s.github.URL + `"
    repos:
      - "` + s.github.URL + `/acme/app"
public_url: "` + publicURL + `"
`
	s.same("the file", s.text(), users+"    github: \"1\"\r\n"+edit+agents+strings.ReplaceAll(added, "\n", "\r\n"))
	s.same("the files", s.folder(), strings.ReplaceAll(keyFiles, "rw----", "rw-r--")+", parley.yaml Lrwxrwxrwx")
	info, err := os.Stat(elsewhere)
	s.must(err)
	s.same("the mode", info.Mode().String(), "-rw-r-----")
	s.wantApp()
}

func TestINIT6AnAgentIsAddedWithItsSecretsInFilesOfTheirOwn(t *testing.T) {
	discord, model := discordtest.New(t, webtest.Serve), scripted.New(scripted.Obey)
	defer model.Close()
	before := "providers: {anthropic: {base_url: '" + model.URL + "'}}\n" +
		"users: {ana: {role: owner}, ben: {role: owner}}\n" +
		"agents:\n  echo: {runtime: claude, handle: eco, discord: {token: a, guilds: '" + discordtest.Guild + "'}}\n"
	s := newSession(t, before)
	taken := filepath.Join(filepath.Dir(s.file), "scout-discord.token")
	s.must(os.WriteFile(taken, nil, 0o400))
	s.setUp.extra = map[string]string{"api_url": discord.URL}
	s.start("discord", "echo", "eco", "scout", "", scripted.Key,
		discord.Options.Token, discordtest.Ana, "", discordtest.Guild, "cy", "ben", discordtest.Ana)
	s.await(`(?s)on discord already.*handle of the agent echo.*invite it there.*the same again.*one of those names`)
	s.end()

	cfg, scout := s.saved()
	s.same("the secrets", cfg.Providers["anthropic"].APIKey+scout.Apps[0].Secrets()[0], scripted.Key+discord.Options.Token)
	s.same("ben", fmt.Sprint(cfg.Users[1].Identities), "[discord:"+discordtest.Ana+"]")
	s.same("the files", s.folder(), "anthropic.api_key -rw-------, parley.yaml -rw-r--r--, "+
		"scout-discord-2.token -rw-------, scout-discord.token -r--------")
	if strings.Contains(s.text(), "dummy") {
		t.Errorf("a file that all can read has a secret:\n%s", s.text())
	}
}

func TestINIT3AnyAnswerGivesOnlyRepositoriesOfTheAccount(t *testing.T) {
	const site = "https://github.com"
	pieces := rapid.SampledFrom([]string{site + "/", "acme/", "labs/", "app", "*", ".git", ".", "/", " ", ",", "?", "@"})
	own := regexp.MustCompile(`^https://github\.com/acme/\.*[a-z*][a-z*.]*$`)
	rapid.Check(t, func(t *rapid.T) {
		answer := strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "pieces"), "")
		all, _ := repoAddresses(answer, site, "acme")
		for _, address := range all {
			if !own.MatchString(address) {
				t.Fatalf("%q gave %q", answer, address)
			}
		}
	})
}
