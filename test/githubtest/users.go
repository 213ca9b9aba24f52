package githubtest

import (
	"encoding/json"
	"slices"
	"strings"

	"parley/test/forgetest"
	st "parley/test/surfacetest"
)

// User is a login.
type User = forgetest.User

// Only Ana and Ben can write to a repository. App is the app's own user, and Robot another app's.
const (
	Ana        = forgetest.Ana
	Eve        = forgetest.Eve
	Robot User = "robot[bot]"
	App   User = "echo[bot]"
	Ben   User = "ben"
)

// A user's id is its place in users, from 1. An organisation's is counted from 70.
var (
	users         = []User{Ana, Eve, Robot, App, Ben}
	organisations = []string{"acme", "elsewhere", "labs"}
)

func userID(u User) int { return slices.Index(users, u) + 1 }

func isBot(u User) bool { return strings.HasSuffix(string(u), "[bot]") }

func userJSON(u User) json.RawMessage {
	kind := "User"
	if isBot(u) {
		kind = "Bot"
	}
	return st.JSON(`{"id":%s,"login":%s,"type":%s}`, userID(u), u, kind)
}

func organisationJSON(login string) json.RawMessage {
	return st.JSON(`{"id":%s,"login":%s,"type":"Organization"}`, 70+slices.Index(organisations, login), login)
}

// profile has a public address for Ana, which a commit must not give away.
func profile(u User) st.Answer {
	switch {
	case userID(u) == 0:
		return notFound()
	case u == Ana:
		return st.Answer{Body: joined(userJSON(u), st.JSON(`{"name":"Ana Alves","email":"ana@example.com"}`))}
	}
	return st.Answer{Body: joined(userJSON(u), st.JSON(`{"name":null,"email":null}`))}
}

func (g *GitHub) serveUsers() {
	g.on("GET", "/users/{username}", g.withToken(func(c call) st.Answer { return profile(User(c.PathValue("username"))) }))
	g.on("GET", "/user/{account_id}", g.withToken(func(c call) st.Answer {
		id := c.number("account_id")
		if id < 1 || id > len(users) {
			return notFound()
		}
		return profile(users[id-1])
	}))
	g.in("GET", "/collaborators/{username}/permission", "metadata", func(c call) st.Answer {
		who := User(c.PathValue("username"))
		if userID(who) == 0 {
			return notFound()
		}
		permission := "read"
		if who == Ana || who == Ben {
			permission = "write"
		}
		return st.OK(`{"permission":%s,"role_name":%s,"user":%s}`, permission, permission, userJSON(who))
	})
}
