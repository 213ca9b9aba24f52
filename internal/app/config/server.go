package config

import (
	"strings"
	"time"
)

// maxLabel is the label's share of chat.MaxTrim.
const maxLabel = 60

func readConfig(root value) *Config {
	c := &Config{
		Path:     root.file,
		Blank:    root.empty(),
		Listen:   "127.0.0.1:7700",
		AILabel:  "[AI agent]",
		Drain:    20 * time.Second,
		Lease:    30 * time.Second,
		DataDir:  dataDir(root),
		Users:    readUsers(root.member("users")),
		Runtimes: readRuntimes(root.member("runtimes")),
	}
	c.Wake.Listen = "127.0.0.1:7701"
	// The agents depend on these keys, wherever they stand in the file.
	c.readProviders(root.member("providers"))
	c.readServers(root.member("mcp"))
	if v := root.member("policy"); !v.empty() {
		c.Policy = c.rules(v)
	}
	if v := root.member("escalate"); !v.empty() {
		c.Escalate = v.ladder()
	}
	root.fields(keys{
		"mcp":          elsewhere,
		"policy":       elsewhere,
		"escalate":     elsewhere,
		"listen":       into(&c.Listen, value.address),
		"node_address": into(&c.NodeAddress, value.address),
		"public_url":   into(&c.PublicURL, value.link),
		"data_dir":     elsewhere,
		"database":     into(&c.Database, databaseURL),
		"ai_label":     into(&c.AILabel, value.label),
		"drain":        into(&c.Drain, value.duration),
		"lease":        into(&c.Lease, value.lease),
		"sandbox":      into(&c.Sandbox, oneOf(Bubblewrap, Landlock, Kubernetes, NoSandbox)),
		"kubernetes":   into(&c.Cluster, readCluster),
		"providers":    elsewhere,
		"runtimes":     elsewhere,
		"snapshots":    into(&c.Snapshots, readSnapshots),
		"max_running":  into(&c.MaxRunning, value.count),
		"forget_after": into(&c.ForgetAfter, value.retention),
		"users":        elsewhere,
		"agents":       into(&c.Agents, c.readAgents),
		"prices":       into(&c.Prices, readPrices),
		"secret_key":   into(&c.SecretKey, secretKey),
		"oidc":         into(&c.OIDC, readOIDC),
		"preview_domain": func(v value) {
			c.PreviewDomain = v.previewDomain()
		},
		"wake": func(v value) {
			v.fields(keys{"listen": into(&c.Wake.Listen, value.address), "token": into(&c.Wake.Token, wakeToken)})
		},
	})
	if c.PreviewDomain != "" && !strings.HasPrefix(c.PublicURL, "https:") {
		root.member("preview_domain").fail("without TLS, a preview's page could plant cookies on the console; " +
			"give a `public_url` that begins with https://, or remove this")
	}
	if c.Sandbox == NoSandbox {
		c.refusePersonal(root.member("sandbox"))
	}
	if c.Sandbox == NoSandbox || c.Sandbox == Landlock {
		c.refuseRoots(root.member("agents"))
	}
	c.checkCluster(root)
	c.Files = root.files
	return c
}

// refusePersonal refuses the settings that need a sandbox.
func (c *Config) refusePersonal(sandbox value) {
	if c.HasPersonalLogins() {
		sandbox.fail("without one, an agent could read everyone's logins; remove this, or `login: per_person`")
	}
	if c.HasPersonalServers() {
		sandbox.fail("without one, an agent could read everyone's connections; remove this, or the personal servers")
	}
}

var (
	databaseURL = secret(`^postgres(ql)?://`, "begin it with postgres://, or remove it to use SQLite")
	secretKey   = secret(`^[A-Za-z0-9+/]{43}=$`, "give 32 bytes in base64, as `openssl rand -base64 32` prints")
	wakeToken   = secret(`^[!-~]{8,}$`, "give one word of 8 characters or more, as `openssl rand -hex 16` prints")
	bearerToken = secret(`^[!-~]+$`, `give the token alone, without "Bearer" or any space`)
	plainKey    = secret(`^[!-~]+$`, "a key is one word of plain characters; paste it again")
)

func (v value) lease() time.Duration {
	before := len(v.problems)
	d := v.duration()
	if d < 3*time.Second && len(v.problems) == before {
		v.fail("a pause would pass for a death; give 3s or more")
	}
	return d
}

func dataDir(root value) string {
	v := root.member("data_dir")
	if !v.empty() {
		return v.place()
	}
	dir := root.xdg("XDG_DATA_HOME", ".local/share", "parley")
	if dir == "" {
		v.fail("there is no default without a home folder; set it, or set HOME")
	}
	return dir
}

// retention is at least a day, so that a slip such as 6m for six months erases nothing.
func (v value) retention() time.Duration {
	if v.node.Value == "never" {
		return 0
	}
	before := len(v.problems)
	d := v.duration()
	if d < 24*time.Hour && len(v.problems) == before {
		v.fail("that would erase conversations within a day; write it like 90d, or never")
	}
	return d
}

func (v value) label() string {
	return v.check(func(s string) bool { return s != "" && len(s) <= maxLabel && !strings.Contains(s, "\n") },
		"cannot open every message; give one line of 1 to 60 bytes")
}
