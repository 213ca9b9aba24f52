package config

import (
	"encoding/base64"
	"net/http"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/http/httpguts"

	"parley/internal/agent"
	"parley/internal/gateway/egress"
)

// networkKeys are the keys that say which hosts an agent reaches.
func networkKeys(a *agent.Agent) keys {
	return keys{
		"network":     into(&a.Network, value.network),
		"credentials": into(&a.Credentials, value.credentials),
	}
}

// finishNetwork runs once all of an agent's keys are read, since the default depends on the others.
func finishNetwork(v value, a *agent.Agent) {
	onForge := slices.ContainsFunc(a.Apps, func(app agent.App) bool { return surfaceOf(app).forge })
	hasCode := onForge || len(a.Repos) > 0 || len(a.RepoPatterns) > 0 || len(a.Recipe.Setup) > 0
	if hasCode && v.member("network").empty() {
		a.Network = []string{egress.Registries}
	}
}

func (v value) network() []string { return listOf(value.host)(v) }

func (v value) host() string {
	return v.check(egress.ValidEntry, `is not a host; write it like example.com, "*.example.com" or example.com:8443`)
}

func (v value) credentials() (all []egress.Credential) {
	for _, item := range v.items() {
		c := item.credential()
		if c.Host != "" && slices.ContainsFunc(all, c.SamePlace) {
			item.fail("%s has a credential already; remove one, or give each a path", c.Host+c.Path)
		}
		all = append(all, c)
	}
	return all
}

var headerValue = secret(`^[ -~]+$`, "give one line of plain characters; paste it again")

func (v value) credential() egress.Credential {
	if v.node.Kind != yaml.MappingNode {
		v.fail(`write it like {host: npm.example.com, bearer: "${NPM_TOKEN}"}`)
		return egress.Credential{}
	}
	var c egress.Credential
	var bearer, user, password, header, text string
	var write bool
	v.fields(keys{
		"host":     into(&c, value.credentialHost),
		"bearer":   into(&bearer, bearerToken),
		"user":     into(&user, matching(`^[^:\x00-\x1f]+$`, "is not a user's name; give one with no colon")),
		"password": into(&password, secret(`^[^\x00-\x1f]+$`, "a password is one line; paste it again")),
		"header":   into(&header, value.headerName),
		"value":    into(&text, headerValue),
		"write":    into(&write, value.flag),
	})
	c.Write = write
	if v.member("host").empty() {
		v.fail("it has no host; give the name that the credential is for")
	}
	absent := func(name string) bool { return v.member(name).empty() }
	given := slices.DeleteFunc([]string{"bearer", "user", "password", "header", "value"}, absent)
	switch {
	case slices.Equal(given, []string{"bearer"}):
		c.Header, c.Value = "Authorization", "Bearer "+bearer
	case slices.Equal(given, []string{"user", "password"}):
		c.Header, c.Value = "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	case slices.Equal(given, []string{"header", "value"}):
		c.Header, c.Value = header, text
	default:
		v.fail("give either `bearer`, or `user` and `password`, or `header` and `value`")
	}
	return c
}

func (v value) credentialHost() egress.Credential {
	c, err := egress.CredentialFor(v.text())
	if err != nil {
		v.fail("%v", err)
	}
	return c
}

// transportHeaders say how a request travels, so they cannot carry a credential.
var transportHeaders = []string{
	"Accept-Encoding", "Connection", "Content-Length", "Host", "Proxy-Authorization", "Range", "Te", "Trailer",
	"Transfer-Encoding", "Upgrade",
}

func (v value) headerName() string {
	return http.CanonicalHeaderKey(v.check(func(name string) bool {
		return httpguts.ValidHeaderFieldName(name) && !slices.Contains(transportHeaders, http.CanonicalHeaderKey(name))
	}, "is not a header that can carry a credential; write it like X-Api-Key"))
}
