package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	st "parley/test/surfacetest"
)

const appID = 42

// installation is the app on all the repositories of an account.
type installation struct {
	id      int
	account string
}

type token struct {
	installation installation
	repos        []*Repo
	permissions  map[string]string
	mintedAt     time.Time
}

func (t *token) reaches(r *Repo) bool {
	return slices.Contains(t.repos, r) && r.owner() == t.installation.account
}

func (t *token) expiry() time.Time { return t.mintedAt.Add(time.Hour) }

func allows(level string, write bool) bool { return level == "write" || level == "read" && !write }

// Install installs the app on a further organisation.
func (g *GitHub) Install(account string) {
	g.With(func() { g.installations = append(g.installations, installation{9 + len(g.installations), account}) })
}

func (g *GitHub) installationOn(account string) (_ installation, found bool) {
	for _, i := range g.installations {
		if i.account == account {
			return i, true
		}
	}
	return installation{}, false
}

func (g *GitHub) installationJSON(i installation) json.RawMessage {
	return st.JSON(`{"id":%s,"app_id":%s,"app_slug":"echo","account":%s,"permissions":%s,"events":%s}`,
		i.id, appID, organisationJSON(i.account), g.Granted, g.Events)
}

func (g *GitHub) asApp(method, path string, serve func(call) st.Answer) {
	g.on(method, path, func(c call) st.Answer {
		var claims jwt.RegisteredClaims
		key := func(*jwt.Token) (any, error) { return &st.Key().PublicKey, nil }
		_, err := jwt.ParseWithClaims(c.Token(), &claims, key, jwt.WithIssuer("42"), jwt.WithExpirationRequired())
		if err != nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			return st.Fail(http.StatusUnauthorized)
		}
		return serve(c)
	})
}

// live is nil for a token that is unknown, revoked or expired.
func (g *GitHub) live(text string) *token {
	if t := g.tokens[text]; t != nil && time.Now().Before(t.expiry()) {
		return t
	}
	return nil
}

func (g *GitHub) withToken(serve func(call) st.Answer) func(call) st.Answer {
	return func(c call) st.Answer {
		c.token = g.live(c.Token())
		if c.token == nil {
			return failure(http.StatusUnauthorized, "Bad credentials")
		}
		if time.Since(c.token.mintedAt) < g.TokenLag {
			return st.Fail(g.LagStatus)
		}
		return serve(c)
	}
}

const notAccessible = "Resource not accessible by integration"

// lacks refuses a token that has none of the permissions, which are parted by spaces.
// It also fails the test if the token could have been minted with one.
func (g *GitHub) lacks(t *token, permissions string, write bool) (_ st.Answer, refused bool) {
	names := strings.Fields(permissions)
	if slices.ContainsFunc(names, func(name string) bool { return allows(t.permissions[name], write) }) {
		return st.Answer{}, false
	}
	if slices.ContainsFunc(names, func(name string) bool { return allows(g.Granted[name], write) }) {
		g.Violation("a token with %v was used for a call that needs %s (write: %t)", t.permissions, permissions, write)
	}
	return failure(http.StatusForbidden, notAccessible), true
}

func (g *GitHub) serveApp() {
	g.asApp("GET", "/app", func(call) st.Answer {
		owner := "acme"
		if g.Foreign {
			owner = "elsewhere"
		}
		return st.OK(`{"id":%s,"slug":"echo","name":"Echo","owner":%s,"installations_count":%s,"permissions":%s,
			"events":%s}`, appID, organisationJSON(owner), len(g.installations), g.Granted, g.Events)
	})
	g.asApp("GET", "/app/installations", func(c call) st.Answer {
		return paged(g, c, g.installations, g.installationJSON)
	})
	g.asApp("GET", repoPath+"/installation", g.withRepo(func(c call) st.Answer {
		i, found := g.installationOn(c.repo.owner())
		if !found {
			return notFound()
		}
		return st.Answer{Body: g.installationJSON(i)}
	}))
	g.asApp("POST", "/app/installations/{installation_id}/access_tokens", g.mint)
	g.on("GET", "/installation/repositories", g.withToken(func(c call) st.Answer {
		reached := where(c.token.repos, c.token.reaches)
		return st.OK(`{"total_count":%s,"repositories":%s}`, len(reached), mapped(reached, (*Repo).json))
	}))
	g.on("DELETE", "/installation/token", func(c call) st.Answer {
		delete(g.tokens, c.Token())
		return st.Answer{Status: http.StatusNoContent}
	})
}

func (g *GitHub) mint(c call) st.Answer {
	at := slices.IndexFunc(g.installations, func(i installation) bool { return i.id == c.number("installation_id") })
	if at < 0 {
		return notFound()
	}
	t := &token{installation: g.installations[at], permissions: map[string]string{}, mintedAt: time.Now()}
	for _, name := range c.Get("repositories").Array() {
		t.repos = append(t.repos, g.repoNamed(t.installation.account+"/"+name.Str))
	}
	for _, id := range c.Get("repository_ids").Array() {
		t.repos = append(t.repos, first(g.repos, func(r *Repo) bool { return r.id == int(id.Int()) }))
	}
	if len(t.repos) != 1 || len(c.Get("permissions").Map()) == 0 {
		return g.Violation("%s does not name one repository and its permissions", c.Raw)
	}
	if t.repos[0] == nil || !t.reaches(t.repos[0]) {
		return failure(http.StatusUnprocessableEntity,
			"There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	for name, level := range c.Get("permissions").Map() {
		if !allows(g.Granted[name], level.Str != "read") {
			return failure(http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
		}
		t.permissions[name] = level.Str
	}
	t.permissions["metadata"] = "read"
	g.minted++
	text := fmt.Sprint("ghs_42_dummy", g.minted)
	g.tokens[text] = t
	return created(st.JSON(`{"token":%s,"expires_at":%s,"permissions":%s,"repositories":[%s]}`,
		text, now().Add(time.Hour), t.permissions, t.repos[0].json()))
}

// Minted counts the tokens that the app has been given.
func (g *GitHub) Minted() (n int) {
	g.With(func() { n = g.minted })
	return n
}

// Grants reports whether git may use a token.
func (g *GitHub) Grants(password string, write bool) bool {
	g.Lock()
	defer g.Unlock()
	t := g.live(password)
	return t != nil && time.Since(t.mintedAt) >= g.TokenLag && allows(t.permissions["contents"], write)
}

// GitTokens lists the access of each token for git alone that has not been revoked.
// It is read, write, or write+workflows.
func (g *GitHub) GitTokens() (all []string) {
	g.Lock()
	defer g.Unlock()
	for _, t := range g.tokens {
		access := t.permissions["contents"]
		switch {
		case access == "":
		case len(t.permissions) == 2:
			all = append(all, access)
		case len(t.permissions) == 3 && t.permissions["workflows"] != "":
			all = append(all, access+"+workflows")
		}
	}
	return all
}
