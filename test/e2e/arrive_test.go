package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"parley/internal/runtime/claude"
	"parley/test/slacktest"
)

func TestARRIVE3AnEntryOfAllowWorksOrIsNamedWithItsLine(t *testing.T) {
	t.Parallel()
	const discordID = "175928847299117063"
	r := newRig(t, claude.Name, setUp{
		agent: "allow:\n      - " + strings.ToLower(ana) + "\n      - octocat\n      - \"" + discordID + "\"",
	})
	r.want(r.ask("{{say Hello.}}"), "Hello.")

	found := r.parley("doctor")
	r.wantText(found, "FAIL  allow/echo", `parley.yaml:15: agents.echo.allow: "octocat" matches nobody`,
		`parley.yaml:16: agents.echo.allow: "`+discordID+`" matches nobody`)
	r.wantText(r.server.Log(), "octocat")
	if strings.Count(found, "matches nobody") != 2 {
		t.Errorf("doctor doubts an entry that works:\n%s", found)
	}

	r.wantText(r.parley("users", "set", "octocat", "--slack", "@octocat"), `"@octocat" is not a member id`)
	r.parley("users", "set", "octocat", "--discord", discordID)
	r.wantText(r.parley("doctor"), "ok    allow/echo")
}

func TestARRIVE4ALostConnectionShowsInTheMetricsAndOnTheHealthPage(t *testing.T) {
	t.Parallel()
	r := newRig(t, claude.Name, setUp{})
	token := strings.TrimSpace(r.parley("token", "create"))
	shows := func(value, health string) func() bool {
		return func() bool {
			metric := `parley_app_connected{agent="echo",surface="slack"} ` + value
			return strings.Contains(r.metrics(token), metric) && r.health() == health
		}
	}
	const lost = "200 OK ok\napps that are not connected: 1; the console's Agents page has the causes"
	r.until("the app shows as connected", shows("1", "200 OK ok"))

	down := func(slacktest.Call) slacktest.Fault { return slacktest.Fault{Status: http.StatusServiceUnavailable} }
	r.slack.Inject(down)
	r.app.Drop()
	r.until("the app shows as lost", shows("0", lost))
	r.slack.Inject(nil)
	r.until("the app shows as connected again", shows("1", "200 OK ok"))

	// A server that is killed leaves its row saying that all is well.
	r.server.Kill()
	r.slack.Inject(down)
	r.must(r.server.Start())
	r.until("the app shows as never connected", shows("0", lost))
}

func (r *rig) metrics(token string) string {
	request, err := http.NewRequestWithContext(r.Context(), http.MethodGet, r.server.URL+"/metrics", nil)
	r.must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(request)
	r.must(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	r.must(err)
	return string(body)
}
