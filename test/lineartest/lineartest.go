// Package lineartest is a strict fake of Linear, with one app. It checks each query against Linear's schema.
package lineartest

import (
	"cmp"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"parley/internal/surface/linear"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// The fake's ids. Gus is a guest.
const (
	Ana          = "00000000-0000-4000-8000-000000000001"
	Self         = "00000000-0000-4000-8000-000000000002"
	Organization = "00000000-0000-4000-8000-000000000003"
	Ben          = "00000000-0000-4000-8000-000000000008"
	Gus          = "00000000-0000-4000-8000-000000000009"
)

// GuestsTeam is the one team that has a guest. An issue's id begins with its team and a hyphen.
const GuestsTeam = "EXT"

// Linear is the service.
type Linear struct {
	*st.Fake
	Options linear.Options
	// Visibility is that of every issue's team, and public if it is empty. It is set while nothing runs.
	Visibility string
	// HasMore says that every issue has more comments than are listed.
	HasMore bool
	// Image is Markdown that ends every issue's one earlier comment.
	Image string
	// schema is nil if its file is missing.
	schema *ast.Schema
	// issues has each session's issue.
	issues  map[string]string
	written []Written
	// plans has each session's plan, as lines of a status and a step.
	plans map[string][]string
	// links has each session's external addresses, and roots those sessions whose root comment is Linear's own.
	links  map[string][]string
	roots  map[string]string
	newest []byte
	// tokens counts those that were issued. Those up to revoked are refused.
	tokens, revoked int
}

// Written is an activity, or with no Type a comment.
type Written struct {
	ID, Issue, Session, Type string
	// Body is an action's name and parameter.
	Body string
	// Options has each choice's value, by its label.
	Options map[string]string
}

// New starts the fake.
func New(t *testing.T, serve func(http.Handler) *webtest.Server) *Linear {
	l := &Linear{Fake: st.NewFake(t, serve), issues: map[string]string{}, plans: map[string][]string{}}
	l.links, l.roots = map[string][]string{}, map[string]string{}
	if l.UseSchema(schemaPath) {
		l.schema = loadSchema()
	}
	l.Options = linear.Options{
		ClientID: "client", ClientSecret: "dummy-linear-secret", WebhookSecret: "dummy-webhook-secret",
		APIURL: l.URL, UploadsURL: l.URL,
	}
	l.Handle("POST /oauth/token", l.issueToken)
	l.Handle("POST /graphql", l.signedIn(l.query))
	l.Handle("GET /uploads/{name}", l.signedIn(func(c st.Call) st.Answer {
		return st.Answer{Body: []byte(c.PathValue("name"))}
	}))
	return l
}

var schemaPath = st.SamplePath("linear/schema.graphql")

var loadSchema = sync.OnceValue(func() *ast.Schema {
	text, err := os.ReadFile(schemaPath)
	if err != nil {
		panic(err)
	}
	return gqlparser.MustLoadSchema(&ast.Source{Input: string(text)})
})

func (l *Linear) validate(c st.Call) {
	if l.schema == nil {
		return // UseSchema keeps the test from passing
	}
	document, problems := gqlparser.LoadQueryWithRules(l.schema, c.Get("query").Str, nil)
	if problems != nil {
		l.Violation("%s: %v", c.Get("query").Str, problems)
		return
	}
	variables := c.Get("variables").Value().(map[string]any)
	if _, err := validator.VariableValues(l.schema, document.Operations[0], variables); err != nil {
		l.Violation("%s: %v", c.Raw, err)
	}
}

var (
	firstField = regexp.MustCompile(`\{ (\w+)`)
	version4   = regexp.MustCompile(`^$|^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$`)
)

var limited = st.Answer{
	Status: http.StatusBadRequest,
	Body:   []byte(`{"errors":[{"extensions":{"code":"RATELIMITED"}}]}`),
}

func (l *Linear) query(c st.Call) st.Answer {
	l.validate(c)
	field := firstField.FindStringSubmatch(c.Get("query").Str)[1]
	id := c.Get("variables.[id,input.id].0").Str
	exists := id != "" && slices.ContainsFunc(l.written, func(w Written) bool { return w.ID == id })
	data := func(format string, values ...any) st.Answer {
		return st.OK(`{"data":{%s:%s}}`, field, st.JSON(format, values...))
	}
	switch field {
	case "viewer":
		return data(`{"id":%s,"name":"echo","displayName":"echo","app":true,
			"organization":{"id":%s,"name":"Acme","urlKey":"acme"}}`, Self, Organization)
	case "user":
		return data(`{"name":"Someone","app":%s,"guest":%s,"active":true}`, id == Self, id == Gus)
	case "issue":
		const issue = `{"id":%s,"identifier":"ENG-1","title":"Checkout fails","description":"With an empty cart.",
			"team":{"id":%s,"visibility":%s,"members":{"nodes":[{"guest":false},{"guest":%s}]}},
			"comments":{"nodes":[{"id":"c","body":%s,"createdAt":%s,"user":{"id":%s}}],"pageInfo":{"hasNextPage":%s}}}`
		team, _, _ := strings.Cut(id, "-")
		comment := "An earlier comment. " + l.Image
		return data(issue, id, team, cmp.Or(l.Visibility, "public"), team == GuestsTeam,
			comment, time.Now().Add(-time.Minute), Ana, l.HasMore)
	case "agentSession":
		source, artificial := l.roots[id]
		return data(`{"comment":{"isArtificialAgentSessionRoot":%s},"sourceComment":{"body":%s}}`, artificial, source)
	case "agentActivities", "comments":
		if !exists {
			return data(`{"nodes":[]}`)
		}
		return data(`{"nodes":[{"id":%s}]}`, id)
	case "agentSessionUpdate":
		if added := c.Get("variables.input.addedExternalUrls"); added.Exists() {
			l.links[id] = append(l.links[id], added.Get("0.label").Str+" "+added.Get("0.url").Str)
			return data(`{"success":true}`)
		}
		var plan []string
		for _, step := range c.Get("variables.input.plan").Array() {
			status, content := step.Get("status").Str, step.Get("content").Str
			known := slices.Contains([]string{"pending", "inProgress", "completed", "canceled"}, status)
			if !known || content == "" || l.issues[id] == "" {
				return l.Violation("Linear would not take %s", c.Raw)
			}
			l.CheckQuiet(content)
			plan = append(plan, status+" "+content)
		}
		l.plans[id] = plan
		return data(`{"success":true}`)
	case "agentActivityCreate", "commentCreate":
		in := c.Get("variables.input")
		w := Written{
			ID:      id,
			Issue:   in.Get("issueId").Str,
			Session: in.Get("agentSessionId").Str,
			Type:    in.Get("content.type").Str,
			Body:    in.Get("[body,content.body].0").Str,
		}
		if w.Type == "action" {
			action, parameter := in.Get("content.action").Str, in.Get("content.parameter").Str
			w.Body = action + " " + parameter
			if action == "" || parameter == "" {
				return l.Violation("Linear would not take %s", in.Raw)
			}
		}
		if in.Get("signal").Str == "select" && w.Type == "elicitation" {
			w.Options = map[string]string{}
			for _, o := range in.Get("signalMetadata.options").Array() {
				w.Options[o.Get("label").Str] = o.Get("value").Str
			}
		}
		l.CheckQuiet(w.Body)
		if !version4.MatchString(id) || w.Body == "" || in.Get("ephemeral").Bool() && w.Type != "thought" {
			return l.Violation("Linear would not take %s", in.Raw)
		}
		if exists {
			return st.OK(`{"errors":[{"message":"That id is taken."}]}`)
		}
		return l.Posting(limited, func() st.Answer {
			w.Issue = cmp.Or(w.Issue, l.issues[w.Session])
			l.written = append(l.written, w)
			return data(`{"success":true}`)
		})
	}
	return l.Violation("the fake has no %s", field)
}

// On lists what the app has written on an issue.
func (l *Linear) On(issue string) []Written {
	l.Lock()
	defer l.Unlock()
	return slices.DeleteFunc(slices.Clone(l.written), func(w Written) bool { return w.Issue != issue })
}

// Plan is a session's plan, with a line for each step that opens with its status.
func (l *Linear) Plan(session string) string {
	l.Lock()
	defer l.Unlock()
	return strings.Join(l.plans[session], "\n")
}

// Links lists a session's external addresses, each after its label.
func (l *Linear) Links(session string) string {
	l.Lock()
	defer l.Unlock()
	return strings.Join(l.links[session], "\n")
}
