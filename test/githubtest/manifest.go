package githubtest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	st "parley/test/surfacetest"
)

// Manifest has each parameter that GitHub documents.
type Manifest struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	Description string `json:"description"`
	Hook        *struct {
		URL    string `json:"url"`
		Active *bool  `json:"active"`
	} `json:"hook_attributes"`
	RedirectURL    string            `json:"redirect_url"`
	CallbackURLs   []string          `json:"callback_urls"`
	SetupURL       string            `json:"setup_url"`
	Public         bool              `json:"public"`
	Events         []string          `json:"default_events"`
	Permissions    map[string]string `json:"default_permissions"`
	OAuthOnInstall bool              `json:"request_oauth_on_install"`
	SetupOnUpdate  bool              `json:"setup_on_update"`
}

// Registry is where a person makes the app from a manifest, and then installs it. Its fields are read inside With.
type Registry struct {
	// Manifest is the last that was posted, for the account Owner.
	Manifest Manifest
	Owner    string
	// BeforeAnswer, if set, runs once a code is spent and before the keys are sent.
	BeforeAnswer func()

	hub *GitHub
	// codes has when each unspent code was given.
	codes map[string]time.Time
}

// Unmade takes the fake back to before the app was made, and makes it an Enterprise Server whose pages are at URL.
// A post of the form stands for the person's click on "Create GitHub App" too.
func (g *GitHub) Unmade() *Registry {
	r := &Registry{hub: g, codes: map[string]time.Time{}}
	g.With(func() {
		g.installations, g.Granted, g.Events = nil, nil, nil
		g.on("POST", "/app-manifests/{code}/conversions", r.convert)
	})
	g.Mux.Handle("/api/v3/", http.StripPrefix("/api/v3", g.Mux))
	g.Handle("/app-manifests/", g.dispatch)
	g.Handle("POST /settings/apps/new", func(c st.Call) st.Answer { return r.register(c, string(Ana)) })
	g.Handle("POST /organizations/{org}/settings/apps/new", func(c st.Call) st.Answer {
		if !slices.Contains(organisations, c.PathValue("org")) {
			return notFound()
		}
		return r.register(c, c.PathValue("org"))
	})
	g.Handle("GET /favicon.ico", func(st.Call) st.Answer { return notFound() })
	g.Handle("GET "+appPage+"/installations/new", func(st.Call) st.Answer {
		return htmlPage(`<form method="post"><button>Install</button></form>`)
	})
	g.Handle("POST "+appPage+"/installations/new", func(st.Call) st.Answer {
		g.installations = []installation{{id: 9, account: r.Owner}}
		return htmlPage("Installed on " + html.EscapeString(r.Owner))
	})
	return r
}

const appPage = "/github-apps/echo"

func htmlPage(body string) st.Answer {
	return st.Answer{Header: http.Header{"Content-Type": {"text/html"}}, Body: []byte(body)}
}

// eventNeeds has the permission without which an app cannot subscribe to an event.
var eventNeeds = map[string]string{
	"check_run": "checks", "check_suite": "checks", "create": "contents", "delete": "contents", "push": "contents",
	"issue_comment": "issues", "issues": "issues", "pull_request": "pull_requests", "repository": "metadata",
	"pull_request_review": "pull_requests", "pull_request_review_comment": "pull_requests",
	"pull_request_review_thread": "pull_requests", "status": "statuses", "workflow_run": "actions",
}

func (m Manifest) fault() string {
	if m.URL == "" || m.Hook == nil || m.Hook.URL == "" {
		return `"url" wasn't supplied`
	}
	hook, err := url.Parse(m.Hook.URL)
	if err != nil || hook.Hostname() == "localhost" || net.ParseIP(hook.Hostname()).IsLoopback() {
		return "the webhook's URL isn't reachable over the public Internet"
	}
	if len(m.Name) > 34 || slices.Contains(organisations, m.Name) || userID(User(m.Name)) != 0 {
		return "the name is too long, or is an account's"
	}
	for _, event := range m.Events {
		if m.Permissions[eventNeeds[event]] == "" {
			return "no permission supports the event " + event
		}
	}
	return ""
}

func (r *Registry) register(c st.Call, owner string) st.Answer {
	var m Manifest
	decoder := json.NewDecoder(strings.NewReader(c.PostFormValue("manifest")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&m); err != nil {
		return r.hub.Violation("the form has no manifest: %v", err)
	}
	if fault := m.fault(); fault != "" {
		return r.hub.Violation("%s: %s", fault, c.PostFormValue("manifest"))
	}
	r.hub.Validate("/components/schemas/app-permissions", string(st.JSON("%s", m.Permissions)))
	r.Manifest, r.Owner = m, owner
	r.hub.Granted, r.hub.Events = m.Permissions, m.Events

	code := fmt.Sprintf("%x", rand.Text()[:20])
	r.codes[code] = time.Now()
	query := url.Values{"code": {code}}
	if state := c.URL.Query().Get("state"); state != "" {
		query.Set("state", state)
	}
	return st.Answer{Status: http.StatusFound, Header: http.Header{"Location": {m.RedirectURL + "?" + query.Encode()}}}
}

func (r *Registry) convert(c call) st.Answer {
	if c.Header.Get("Authorization") != "" {
		return failure(http.StatusUnauthorized, "Bad credentials")
	}
	given, known := r.codes[c.PathValue("code")]
	if !known || time.Since(given) > time.Hour {
		return notFound()
	}
	delete(r.codes, c.PathValue("code"))
	if r.BeforeAnswer != nil {
		r.BeforeAnswer()
	}
	owner := organisationJSON(r.Owner)
	if r.Owner == string(Ana) {
		owner = userJSON(Ana)
	}
	g := r.hub
	return created(st.JSON(`{"id":%s,"slug":"echo","name":%s,"owner":%s,"html_url":%s,"permissions":%s,"events":%s,
		"client_id":"Iv1.dummy","client_secret":"dummy-client-secret","webhook_secret":%s,"pem":%s}`,
		appID, r.Manifest.Name, owner, g.URL+appPage, g.Granted, g.Events, g.Options.WebhookSecret, g.Options.PrivateKey))
}
