package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"parley/internal/surface"
)

// Manifest describes an app that a person's browser asks GitHub to make.
type Manifest struct {
	// Organisation is empty for the person's own account.
	Organisation string
	Agent        string
	// Homepage is the server's public address, and Webhook where the app's events go.
	Homepage, Webhook string
	// Redirect is where GitHub then sends the browser, with a code and State.
	Redirect, State string
	// Workflows lets the app change workflow files.
	Workflows bool
}

// maxAppName is GitHub's limit.
const maxAppName = 34

// Form gives the address to which the browser posts, and the value of its one field, "manifest".
func (m Manifest) Form(site string) (action, value string) {
	// An app cannot have the name of any account or other app, so the agent's name alone is seldom free.
	name := m.Agent + "-parley"
	if m.Organisation != "" {
		site += "/organizations/" + url.PathEscape(m.Organisation)
		name = m.Agent + "-" + m.Organisation
	}
	permissions := Permissions()
	if m.Workflows {
		permissions["workflows"] = string(canWrite)
	}
	type hook struct {
		URL string `json:"url"`
	}
	manifest := struct {
		Name        string            `json:"name"`
		URL         string            `json:"url"`
		Hook        hook              `json:"hook_attributes"`
		Redirect    string            `json:"redirect_url"`
		Public      bool              `json:"public"`
		Permissions map[string]string `json:"default_permissions"`
		Events      []string          `json:"default_events"`
	}{
		Name: strings.TrimRight(name[:min(len(name), maxAppName)], "-"), URL: m.Homepage, Hook: hook{m.Webhook},
		Redirect: m.Redirect, Permissions: permissions, Events: Events(),
	}
	return site + "/settings/apps/new?state=" + url.QueryEscape(m.State), string(surface.JSON(manifest))
}

// Made is a new app. GitHub gives its secrets only this once.
type Made struct {
	AppID, PrivateKey, WebhookSecret string
	Slug, Owner                      string
	// InstallURL is the page on which its owner installs it.
	InstallURL string
}

var manifestCode = regexp.MustCompile(`^[\w-]{1,200}$`)

// Redeem trades the code of a manifest's redirect for the app that was made. Of o it needs only APIURL.
func (o Options) Redeem(ctx context.Context, env surface.Env, code string) (Made, error) {
	if !manifestCode.MatchString(code) {
		return Made{}, errors.New("that is not a code from GitHub")
	}
	a := &App{Options: o, env: env}
	client, err := a.newClient(func(r *http.Request) (*http.Response, error) { return a.send(r, "") })
	if err != nil {
		return Made{}, err
	}
	app, _, err := client.Apps.CompleteAppManifest(ctx, code)
	if isGone(err) {
		return Made{}, errors.New("GitHub does not know that code; a code works once, and for an hour")
	}
	if err != nil {
		return Made{}, fmt.Errorf("fetch the new app from GitHub: %w", surface.Classify(err))
	}
	if app.GetPEM() == "" {
		return Made{}, errors.New("GitHub's answer has no private key; check url and api_url")
	}
	return Made{
		AppID: strconv.FormatInt(app.GetID(), 10), PrivateKey: app.GetPEM(), WebhookSecret: app.GetWebhookSecret(),
		Slug: app.GetSlug(), Owner: app.GetOwner().GetLogin(),
		// An app's page is below /apps on github.com, and below /github-apps on Enterprise Server.
		InstallURL: app.GetHTMLURL() + "/installations/new",
	}, nil
}
