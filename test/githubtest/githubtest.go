// Package githubtest is a strict fake of GitHub, with one app, echo, that is installed on one repository.
package githubtest

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/golang-jwt/jwt/v5"
	"github.com/tidwall/gjson"

	"parley/internal/surface/github"
	st "parley/test/surfacetest"
	"parley/test/webtest"
)

// Repository is the fake's only repository.
const Repository = "acme/app"

// The accounts that can own the app. The repository is always acme's.
const (
	acme      = `{"id":70,"login":"acme","type":"Organization"}`
	elsewhere = `{"id":71,"login":"elsewhere","type":"Organization"}`
)

// User is a login. Only Ana can write to the repository.
type User string

// The users.
const (
	Ana, Eve, Robot, self User = "ana", "eve", "robot[bot]", "echo[bot]"
)

// MarshalJSON implements json.Marshaler.
func (u User) MarshalJSON() ([]byte, error) {
	id := slices.Index([]User{Ana, Eve, Robot, self}, u) + 1
	kind := "User"
	if u == Robot || u == self {
		kind = "Bot"
	}
	return st.JSON(`{"id":%s,"login":%s,"type":%s}`, id, string(u), kind), nil
}

// GitHub is the service. Its fields are set while nothing runs.
type GitHub struct {
	*st.Fake
	Options github.Options
	Public  bool
	// Foreign is set when the app belongs to another account than the one that has installed it.
	Foreign bool

	issues     []*Issue
	comments   []*Comment
	tokens     map[string]gjson.Result
	minted     int
	reactions  map[string]bool
	deliveries []delivery
	proposals  []gjson.Result
}

// Issue is a pull request if it has a Branch.
type Issue struct {
	Number         int
	By             User
	Body           string
	Branch, Commit string
	Fork           bool
	Labels, Files  []string
	at             time.Time
}

// Comment is on a timeline, or in a review thread if it has a Path. A comment that was a draft has an At of its own.
type Comment struct {
	ID      int       `json:"id"`
	By      User      `json:"user"`
	Body    string    `json:"body"`
	At      time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
	Path    string    `json:"path,omitempty"`
	Under   int       `json:"in_reply_to_id,omitempty"`
	onIssue int
}

// New starts the fake.
func New(t *testing.T, serve func(http.Handler) *webtest.Server) *GitHub {
	g := &GitHub{Fake: st.NewFake(t, serve), tokens: map[string]gjson.Result{}, reactions: map[string]bool{}}
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(st.Key())})
	g.Options = github.Options{
		AppID: "42", PrivateKey: string(key), WebhookSecret: "dummy-webhook-secret",
		URL: "https://github.invalid", APIURL: g.URL,
	}
	g.UseSchema(st.ToolPath("openapi-23.0.2/api.github.com.json"))
	g.serveApp()
	g.serveRepository()
	g.serveComments()
	return g
}

const repo = "/repos/" + Repository

func (g *GitHub) asApp(pattern string, serve func(st.Call) st.Answer) {
	g.Handle(pattern, func(c st.Call) st.Answer {
		var claims jwt.RegisteredClaims
		key := func(*jwt.Token) (any, error) { return &st.Key().PublicKey, nil }
		_, err := jwt.ParseWithClaims(c.Token(), &claims, key, jwt.WithIssuer("42"), jwt.WithExpirationRequired())
		if err != nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			return st.Fail(http.StatusUnauthorized)
		}
		g.validate(c)
		return serve(c)
	})
}

func (g *GitHub) serveApp() {
	g.asApp("GET /app", func(st.Call) st.Answer {
		owner := acme
		if g.Foreign {
			owner = elsewhere
		}
		return st.OK(`{"slug":"echo","owner":%s,"installations_count":1,
			"permissions":{"contents":"write","issues":"write","pull_requests":"write"},
			"events":["issue_comment","pull_request_review","pull_request_review_comment"]}`, json.RawMessage(owner))
	})
	const installation = `{"id":9,"account":` + acme + `}`
	g.asApp("GET /app/installations", func(st.Call) st.Answer { return st.OK("[" + installation + "]") })
	g.asApp("GET "+repo+"/installation", func(st.Call) st.Answer { return st.OK(installation) })
	g.asApp("GET /repos/{owner}/{name}/installation", func(st.Call) st.Answer { return st.Fail(http.StatusNotFound) })
	g.asApp("POST /app/installations/9/access_tokens", func(c st.Call) st.Answer {
		if c.Get("repositories").Raw != `["app"]` || len(c.Get("permissions").Map()) == 0 {
			return g.Violation("%s asks for all that the installation has", c.Raw)
		}
		g.minted++
		token := fmt.Sprint("ghs_42_dummy", g.minted)
		g.tokens[token] = c.Get("permissions")
		return st.OK(`{"token":%s}`, token)
	})
	g.Handle("DELETE /installation/token", func(c st.Call) st.Answer {
		delete(g.tokens, c.Token())
		return st.Answer{Status: http.StatusNoContent}
	})
	g.asApp("GET /app/hook/deliveries", func(st.Call) st.Answer {
		newest := slices.Clone(g.deliveries)
		slices.Reverse(newest)
		return st.OK("%s", newest)
	})
	g.asApp("POST /app/hook/deliveries/{n}/attempts", func(c st.Call) st.Answer {
		d := g.deliveries[number(c)-1]
		if time.Since(d.At) > 3*24*time.Hour {
			return st.Fail(http.StatusUnprocessableEntity)
		}
		d.Again = true
		g.Unlock()
		defer g.Lock()
		g.deliver(d)
		return st.Answer{Status: http.StatusAccepted}
	})
}

func number(c st.Call) int {
	n, _ := strconv.Atoi(c.PathValue("n"))
	return n
}

// in serves a call below the repository, which needs a permission.
func (g *GitHub) in(method, path, permission string, serve func(st.Call) st.Answer) {
	g.Handle(method+" "+repo+path, func(c st.Call) st.Answer {
		granted, known := g.tokens[c.Token()]
		if !known {
			return st.Fail(http.StatusUnauthorized)
		}
		if level := granted.Get(permission).Str; level == "" || method != http.MethodGet && level != "write" {
			return g.Violation("%s %s lacks the permission %s", method, path, permission)
		}
		g.validate(c)
		return serve(c)
	})
}

func (g *GitHub) serveRepository() {
	g.in("GET", "", "contents", func(st.Call) st.Answer { return st.OK("%s", g.repository()) })
	g.in("GET", "/collaborators/{login}/permission", "contents", func(c st.Call) st.Answer {
		who := User(c.PathValue("login"))
		permission := "read"
		if who == Ana {
			permission = "write"
		}
		return st.OK(`{"permission":%s,"user":%s}`, permission, who)
	})
	g.in("GET", "/issues/{n}", "issues", func(c st.Call) st.Answer { return st.OK("%s", g.issues[number(c)-1].asIssue()) })
	g.in("GET", "/pulls/{n}", "pull_requests", func(c st.Call) st.Answer {
		return st.OK("%s", g.issues[number(c)-1].asPull())
	})
	g.in("GET", "/pulls/{n}/reviews", "pull_requests", func(st.Call) st.Answer { return st.OK("[]") })
	g.in("GET", "/pulls/{n}/files", "pull_requests", func(c st.Call) st.Answer {
		return st.OK("%s", each(`{"filename":%s}`, g.issues[number(c)-1].Files))
	})
	g.in("POST", "/pulls", "pull_requests", func(c st.Call) st.Answer {
		g.CheckQuiet(c.Get("title").Str + "\n\n" + c.Get("body").Str)
		g.proposals = append(g.proposals, c.Result)
		return st.OK(`{"html_url":"https://github.invalid/acme/app/pull/99"}`)
	})
}

func each(format string, values []string) []json.RawMessage {
	all := []json.RawMessage{}
	for _, v := range values {
		all = append(all, st.JSON(format, v))
	}
	return all
}

func limited() st.Answer {
	reset := fmt.Sprint(time.Now().Add(time.Hour).Unix())
	return st.Answer{
		Status: http.StatusForbidden, Body: []byte(`{"message":"You have exceeded a secondary rate limit."}`),
		Header: http.Header{"X-Ratelimit-Remaining": {"4000"}, "X-Ratelimit-Reset": {reset}},
	}
}

func (g *GitHub) serveComments() {
	text := func(c st.Call) string {
		body := c.Get("body").Str
		g.CheckQuiet(body)
		if body == "" || utf8.RuneCountInString(body) > 65536 {
			g.Violation("a comment has %d bytes", len(body))
		}
		return body
	}
	post := func(c st.Call) st.Answer {
		return g.Posting(limited(), func() st.Answer {
			comment := Comment{By: self, Body: text(c), onIssue: number(c)}
			if comment.Under, _ = strconv.Atoi(c.PathValue("root")); comment.Under > 0 {
				root := g.comments[comment.Under-1]
				if root.Under != 0 {
					return g.Violation("only a review thread's root takes replies")
				}
				comment.Path = root.Path
			}
			return st.OK("%s", g.add(comment))
		})
	}
	g.in("POST", "/issues/{n}/comments", "issues", post)
	g.in("POST", "/pulls/{n}/comments/{root}/replies", "pull_requests", post)
	for kind, permission := range map[string]string{"/issues": "issues", "/pulls": "pull_requests"} {
		g.in("GET", kind+"/{n}/comments", permission, func(c st.Call) st.Answer {
			notListed := func(m *Comment) bool { return m.onIssue != number(c) || (m.Path == "") != (kind == "/issues") }
			return st.OK("%s", slices.DeleteFunc(slices.Clone(g.comments), notListed))
		})
		g.in("PATCH", kind+"/comments/{n}", permission, func(c st.Call) st.Answer {
			g.comments[number(c)-1].Body = text(c)
			return st.OK("{}")
		})
	}
	for _, path := range []string{"/issues/{n}", "/issues/comments/{n}", "/pulls/comments/{n}"} {
		g.in("POST", path+"/reactions", "issues", func(c st.Call) st.Answer {
			g.reactions[c.URL.Path+"/1"] = true
			return st.OK(`{"id":1}`)
		})
		g.in("DELETE", path+"/reactions/1", "issues", func(c st.Call) st.Answer {
			delete(g.reactions, c.URL.Path)
			return st.Answer{Status: http.StatusNoContent}
		})
	}
}

func (g *GitHub) add(c Comment) Comment {
	c.ID = len(g.comments) + 1
	c.Updated = time.Now().Truncate(time.Second)
	c.At = cmp.Or(c.At, c.Updated)
	g.comments = append(g.comments, new(c))
	return c
}

// Answers gives the app's comments on an issue, without their hidden tags. A review comment opens with its path.
func (g *GitHub) Answers(number int) (all []string) {
	g.Lock()
	defer g.Unlock()
	for _, c := range g.comments {
		if c.By == self && c.onIssue == number {
			text, _, _ := strings.Cut(c.Body, "\n\n<!--")
			all = append(all, strings.TrimPrefix(c.Path+": "+text, ": "))
		}
	}
	return all
}

// Grants reports whether git may use a token.
func (g *GitHub) Grants(token string, write bool) bool {
	g.Lock()
	defer g.Unlock()
	level := g.tokens[token].Get("contents").Str
	return level == "write" || level == "read" && !write
}

// GitTokens lists the access of each live token that is for git alone.
func (g *GitHub) GitTokens() (all []string) {
	g.Lock()
	defer g.Unlock()
	for _, granted := range g.tokens {
		if len(granted.Map()) == 1 {
			all = append(all, granted.Get("contents").Str)
		}
	}
	return all
}

// Reactions counts the app's reactions that are up.
func (g *GitHub) Reactions() (n int) {
	g.With(func() { n = len(g.reactions) })
	return n
}

// PullRequests lists the pull requests that the app has opened.
func (g *GitHub) PullRequests() (all []gjson.Result) {
	g.With(func() { all = slices.Clone(g.proposals) })
	return all
}
