package host

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"parley/internal/app/cli/interview"
	"parley/internal/app/terminal"
	"parley/internal/surface"
	"parley/internal/surface/github"
)

// newGitHubApp is the part of a set-up that has GitHub make an app from a manifest.
type newGitHubApp struct {
	*setUp
	// site has GitHub's addresses.
	site         github.Options
	organisation string
	made         github.Made
}

// begin gives the app stand-ins for its keys, so that all else in the configuration is checked before it is made.
func (g *newGitHubApp) begin() error {
	for _, key := range g.surface.Keys {
		if _, given := g.extra[key.Name]; given {
			return fmt.Errorf("a new app brings its own %s; for an app that you have, add --existing-app", key.Name)
		}
	}
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		return err
	}
	standIn := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	g.useApp(github.Made{AppID: "0", PrivateKey: string(standIn), WebhookSecret: "none"}, false)
	app, err := g.previewApp()
	if err != nil {
		return err
	}
	g.site = app.Setup.(github.Options)
	return nil
}

// useApp takes an app's keys as answers. If inFiles is set, its secrets are the names of files.
func (g *newGitHubApp) useApp(app github.Made, inFiles bool) {
	g.app = append([]setting{
		{key: "app_id", value: app.AppID},
		{key: "private_key", value: app.PrivateKey, file: inFiles},
		{key: "webhook_secret", value: app.WebhookSecret, file: inFiles},
	}, g.givenSettings()...)
}

// ownAccount has to be typed, since a team cannot install an app that a person owns. It is no organisation's name.
const ownAccount = "my account"

func (g *newGitHubApp) askOrganisation() error {
	g.Say("\nThe app can be installed only in the account that owns it. You must be an owner there, or manage its apps.")
	isLogin := regexp.MustCompile(github.AccountPattern)
	_, err := g.Ask(interview.Question{
		Text: fmt.Sprintf("The organisation on %s, or %q for your own", g.site.URL, ownAccount),
		Check: func(answer string) error {
			if strings.EqualFold(answer, ownAccount) {
				return nil
			}
			name := strings.Trim(strings.TrimPrefix(answer, g.site.URL+"/"), "@/")
			if !isLogin.MatchString(name) {
				return errors.New("give its name as in its address; for Enterprise Server, begin again with --set url=ADDRESS")
			}
			g.organisation = name
			return nil
		},
	})
	return err
}

func (g *newGitHubApp) askRepos() error { return g.setUp.askRepos(g.site.URL, g.organisation) }

// make has the person's browser make the app, and ends once the app is saved or cannot be.
func (g *newGitHubApp) make() error {
	manifest := github.Manifest{
		Organisation: g.organisation, Agent: g.agent, Homepage: g.serverURL(), Webhook: g.webhook(),
		Workflows: g.known != nil && g.known.PushWorkflows,
	}
	h, err := startHandOff(manifest, g.site.URL, g.redeem)
	if err != nil {
		return err
	}
	g.Say("\nOpen this link, and create the app. People will mention it by the name that you give it.\n\n%s\n", h.link)
	g.Say("If your browser is on another machine, paste this whole line into its address bar instead:\n\n%s\n", h.portable)
	g.Say("GitHub then sends that browser to a page that does not load. Copy that page's address.\n")
	_, askErr := g.Ask(interview.Question{Text: "Paste that address, or press Enter if the page loaded", Check: h.accept})
	if taken, err := h.close(); taken {
		return err
	}
	return askErr
}

// redeem fetches the app and saves it. It returns the page on which to install the app.
func (g *newGitHubApp) redeem(code string) (string, error) {
	// GitHub answers once. So Ctrl-C, even twice, and a closed terminal wait until the answer is on disk.
	held := make(chan os.Signal, 1)
	signal.Notify(held, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(held)
	env := surface.Env{Transport: http.DefaultTransport, Log: slog.New(slog.DiscardHandler)}
	made, err := g.site.Redeem(context.WithoutCancel(g.Ctx), env, code)
	if err != nil {
		return "", err
	}
	g.made = made
	return made.InstallURL, g.keep()
}

// unsavedApp is the failure to save an app that GitHub has made. It says what to add to the configuration by hand.
type unsavedApp struct {
	cause      error
	file, keys string
}

func (e unsavedApp) Error() string {
	return fmt.Sprintf("%v\nGitHub has made the app, and gives its keys only once. Add this to %s by hand:\n\n%s",
		e.cause, e.file, e.keys)
}

// keep saves the secrets before the configuration, which has more ways to fail.
func (g *newGitHubApp) keep() error {
	stem := g.agent + "-github-" + g.made.AppID
	keyFile, keyErr := g.file.putBeside(stem, "pem", g.made.PrivateKey)
	secretFile, secretErr := g.file.putBeside(stem, "webhook_secret", g.made.WebhookSecret)
	if err := errors.Join(keyErr, secretErr); err != nil {
		// The terminal is the one place left.
		g.useApp(g.made, false)
		return g.unsaved(err)
	}
	g.useApp(github.Made{AppID: g.made.AppID, PrivateKey: keyFile, WebhookSecret: secretFile}, true)
	if err := g.save(); err != nil {
		return g.unsaved(err)
	}
	g.Say("The app's private key is in %s.", filepath.Join(filepath.Dir(g.file.path), keyFile))
	return nil
}

func (g *newGitHubApp) unsaved(cause error) error {
	var lines []string
	for _, entry := range g.entries(nil, g.app) {
		lines = append(lines, entry.Lines()...)
	}
	return unsavedApp{cause: cause, file: g.file.path, keys: strings.Join(lines, "\n")}
}

func (g *newGitHubApp) awaitInstall() error {
	g.Say("People will mention it as @%s.", terminal.Printable(g.made.Slug))
	if g.organisation != "" && !strings.EqualFold(g.made.Owner, g.organisation) {
		g.Say("It belongs to %s. Transfer it to %s, under Advanced in its settings.",
			terminal.Printable(g.made.Owner), g.organisation)
	}
	if g.checkApp() == nil {
		return nil
	}
	g.Say("\nInstall it on the repositories where it is to work:\n\n%s\n", terminal.Printable(g.made.InstallURL))
	const prompt = `Press Enter when that is done, or type "later"`
	_, err := g.Ask(interview.Question{Text: prompt, Check: func(answer string) error {
		if answer == "later" {
			return nil
		}
		return g.checkApp()
	}})
	return err
}
