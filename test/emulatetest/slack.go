package emulatetest

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"net/url"
	"testing"

	slackapi "github.com/slack-go/slack"

	"parley/internal/surface/slack"
	st "parley/test/surfacetest"
)

const slackSite = "http://slack.invalid"

// Slack is a running emulator, with the channels #help and #hidden, which is private.
type Slack struct {
	App *slack.App
	// Ana is a person's client, and Echo has the app's own token.
	Ana, Echo *slackapi.Client
}

// StartSlack runs the emulator until the test ends, and opens an app to which it delivers over the Events API.
// The app has the manifest's scopes and no others, and the emulator enforces them.
func StartSlack(t *testing.T) Slack {
	t.Helper()
	options := slack.Options{BotToken: "xoxb-dummy-echo", SigningSecret: "dummy-secret", APIURL: slackSite + "/api/"}
	const anasToken = "xoxp-dummy-ana"
	anasScopes := append(slack.Scopes(), "channels:write", "groups:write")
	env, hook := run(t, "slack", slackSite, st.JSON(`{"slack":{"strict_scopes":true,"signing_secret":%s,
		"users":[{"name":"ana"},{"name":"echo"}],"channels":[{"name":"help"},{"name":"hidden","is_private":true}],
		"tokens":[{"token":%s,"type":"bot","user":"echo","scopes":%s},{"token":%s,"type":"user","user":"ana","scopes":%s}]}}`,
		options.SigningSecret, options.BotToken, slack.Scopes(), anasToken, anasScopes))
	env.Transport = narrowed{env.Transport}
	app := slack.New(options, env)
	serveHook(t, hook, app.Handler())
	client := func(token string) *slackapi.Client {
		calls := slackapi.OptionHTTPClient(&http.Client{Transport: env.Transport})
		return slackapi.New(token, slackapi.OptionAPIURL(options.APIURL), calls)
	}
	return Slack{App: app, Ana: client(anasToken), Echo: client(options.BotToken)}
}

// narrowed rewrites two things that Slack takes and the emulator does not.
type narrowed struct{ http.RoundTripper }

func (n narrowed) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body == nil {
		return n.RoundTripper.RoundTrip(req)
	}
	body, err := io.ReadAll(req.Body)
	_ = req.Body.Close()
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	// The emulator reads a token only from the header.
	if req.Header.Get("Authorization") == "" {
		form, _ := url.ParseQuery(string(body))
		req.Header.Set("Authorization", "Bearer "+form.Get("token"))
	}
	// slack-go ends an upload twice. MIME allows text after the end, but Node 20 does not.
	if _, params, _ := mime.ParseMediaType(req.Header.Get("Content-Type")); params["boundary"] != "" {
		body = bytes.SplitAfter(body, []byte("--"+params["boundary"]+"--\r\n"))[0]
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	return n.RoundTripper.RoundTrip(req)
}
