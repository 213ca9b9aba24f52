package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"parley/internal/gateway/connector"
)

// serverName has no "_" or ".", which part it from a tool's name.
var serverName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,19}$`)

func (c *Config) readServers(v value) {
	for _, m := range v.members() {
		s := c.readServer(m)
		if !serverName.MatchString(s.Name) || c.namesLogin(s.Name) {
			m.fail(`that cannot name a server; use up to 20 lower-case letters, digits and "-", and no login's name`)
		}
		c.Servers = append(c.Servers, s)
	}
}

func (c *Config) readServer(v value) connector.Server {
	s := connector.Server{Name: v.name, Timeout: 2 * time.Minute}
	v.fields(keys{
		"url":           into(&s.URL, value.endpoint),
		"token":         into(&s.Token, word),
		"headers":       into(&s.Headers, c.settings),
		"command":       into(&s.Command, value.command),
		"env":           func(v value) { s.Env = pairs(c.settings(v)) },
		"network":       into(&s.Network, value.network),
		"mounts":        into(&s.Mounts, listOf(value.mount)),
		"personal":      into(&s.Personal, oneOf(connector.ByToken, connector.ByOAuth)),
		"client_id":     into(&s.ClientID, value.text),
		"client_secret": into(&s.ClientSecret, word),
		"timeout":       into(&s.Timeout, timeUpTo(time.Hour)),
	})
	// only refuses the named keys unless they are allowed.
	only := func(allowed bool, fix string, names ...string) {
		for _, name := range names {
			if !allowed && !v.member(name).empty() {
				v.member(name).fail("%s", fix)
			}
		}
	}
	if v.member("url").empty() == v.member("command").empty() {
		v.fail("give either a url or a command")
	}
	only(s.URL != "", "that is for a server with a url", "token", "headers")
	only(s.URL == "", "that is for a server with a command", "env", "network", "mounts")
	only(s.Personal == "", "each person has their own for a personal server; remove it", "token")
	only(s.Personal == connector.ByOAuth, "that is for `personal: oauth`", "client_id", "client_secret")
	only(s.URL != "" || s.Personal == connector.ByToken && strings.Contains(strings.Join(s.Env, " "), "{token}"),
		"a command takes `personal: token`, with {token} in its env", "personal")
	return s
}

// endpoint keeps a final slash, which some servers need.
func (v value) endpoint() string {
	v.link()
	return v.text()
}

// command is a list of words, or one text in which spaces part them.
func (v value) command() (words []string) {
	words = listOf(value.text)(v)
	if v.node.Kind == yaml.ScalarNode {
		words = strings.Fields(words[0])
	}
	if len(words) == 0 {
		v.fail("give the program and its arguments")
	} else if strings.Contains(words[0], "/") {
		v.node = &yaml.Node{Kind: yaml.ScalarNode, Value: words[0]}
		words[0] = v.program()
	}
	return words
}

// settings reads names with values. One that comes from a variable or a file is a secret.
func (c *Config) settings(v value) map[string]string {
	all := map[string]string{}
	for _, m := range v.members() {
		if !regexp.MustCompile(`^[A-Za-z_][\w-]*$`).MatchString(m.name) {
			m.fail(`that is not a name; use letters, digits, "_" and "-"`)
		}
		all[m.name] = secret(`^[^\x00]*$`, "give text")(m)
		for _, ref := range variable.FindAllString(m.node.Value, -1) {
			c.hidden = append(c.hidden, v.getenv(ref[2:len(ref)-1]))
		}
		fromFile := m.node.Kind == yaml.MappingNode
		namedAsSecret := secretName.MatchString(m.name) && !strings.Contains(all[m.name], "{token}")
		if fromFile || namedAsSecret {
			c.hidden = append(c.hidden, strings.TrimPrefix(all[m.name], "Bearer "))
		}
	}
	return all
}

var secretName = regexp.MustCompile(`(?i)key$|token$|secret|password|authorization`)

func pairs(settings map[string]string) (all []string) {
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		all = append(all, name+"="+settings[name])
	}
	return all
}

func (c *Config) serverNames() (names []string) {
	for _, s := range c.Servers {
		names = append(names, s.Name)
	}
	return names
}

// server finds a server that is under `mcp`.
func (c *Config) server(v value) connector.Server {
	i := slices.Index(c.serverNames(), v.node.Value)
	if i < 0 || v.node.Kind != yaml.ScalarNode {
		v.fail("give the name of a server under the top-level `mcp`, such as one of %v", c.serverNames())
		return connector.Server{}
	}
	return c.Servers[i]
}
