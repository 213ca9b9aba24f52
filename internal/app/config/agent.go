package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"parley/internal/agent"
	"parley/internal/agent/skill"
	"parley/internal/domain/chat"
	"parley/internal/domain/route"
	"parley/internal/surface/room"
)

const (
	// maxInstructions leaves room in the one argument that Claude Code takes them in.
	maxInstructions = 64 << 10

	nameFix = `cannot name an agent; use up to 32 lower-case letters, digits, "-" and "_"`
)

// AgentName matches an id or a handle.
var AgentName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

func (c *Config) readAgents(v value) (all []agent.Agent) {
	// taken says which agent has each name and each token.
	taken := map[string]chat.AgentID{}
	claim := func(at value, id chat.AgentID, thing, fix string) {
		if other, ok := taken[thing]; ok && other != id && thing != "" {
			at.fail("the agent %q has it too; %s", other, fix)
		}
		taken[thing] = id
	}
	for _, entry := range v.members() {
		a := c.readAgent(entry)
		claim(entry, a.ID, entry.name, "choose another name")
		claim(entry.member("handle"), a.ID, a.Handle, "choose another name")
		for _, app := range a.Apps {
			for _, secret := range app.Secrets()[:surfaceOf(app).tokens] {
				claim(entry.member(string(app.On)), a.ID, secret, "each agent needs an app of its own")
			}
		}
		all = append(all, a)
	}
	return all
}

func (c *Config) readAgent(v value) agent.Agent {
	a := c.DefaultAgent(v.name)
	runtimes := slices.Sorted(maps.Keys(c.Runtimes))
	if !AgentName.MatchString(v.name) {
		v.fail("%q %s", a.ID, nameFix)
	}
	known := keys{
		"handle":       into(&a.Handle, matching(AgentName.String(), nameFix)),
		"runtime":      into(&a.Runtime, oneOf(runtimes...)),
		"provider":     elsewhere,
		"effort":       elsewhere,
		"web_search":   elsewhere,
		"cache":        elsewhere,
		"model":        into(&a.Model, value.model),
		"description":  into(&a.Description, line(400, "is too long")),
		"instructions": into(&a.Instructions, value.instructions),
		"login":        func(v value) { a.PerPerson = oneOf("shared", "per_person")(v) == "per_person" },
		"max_steps":    into(&a.MaxSteps, value.count),
		"budget":       func(v value) { readBudget(v, &a.Budget) },
		"skills":       into(&a.Skills, value.skills),
		"allow":        func(v value) { a.Allow = c.readAllow(v, a.ID) },
		"allow_bots":   into(&a.Bots.Named, listOf(value.bot)),
		"bot_rate":     into(&a.Bots.PerHour, value.count),
		"contact":      into(&a.Contact, line(100, "does not fit a notice")),
		"follow":       into(&a.Follow, readFollow),
		"on_message":   into(&a.OnMessage, oneOf(route.Interrupt, route.Steer, route.Queue, route.Busy)),
		"spare_for":    into(&a.SpareFor, value.duration),
		"warm_for":     into(&a.WarmFor, value.duration),
		"mounts":       into(&a.Mounts, listOf(value.mount)),
		"enabled":      func(v value) { a.Disabled = !v.flag() },
		"interactive":  func(v value) { a.OneShot = !v.flag() },
		"follow_pulls": func(v value) { a.LeavesPulls = !v.flag() },
		"triggers": func(list value) {
			for _, item := range list.items() {
				readTrigger(item, v, &a)
			}
		},
		"mcp":            into(&a.Servers, listOf(c.server)),
		"policy":         func(v value) { a.Policy = slices.Concat(a.Policy, c.rules(v)) },
		"escalate":       into(&a.Escalate, value.ladder),
		"hold":           func(v value) { a.HoldAlways = oneOf("personal", "always")(v) == "always" },
		"output":         into(&a.Output, value.schema),
		"repos":          func(v value) { a.Repos, a.RepoPatterns = v.repos() },
		"repo_hooks":     func(v value) { a.RepoHooks = v.flag() },
		"push_workflows": into(&a.PushWorkflows, value.flag),
		"prebuild":       func(v value) { a.NoPrebuild = !v.flag() },
		"secrets":        elsewhere,
		"max_memory":     into(&a.Limits.Memory, value.memorySize),
		"max_disk":       into(&a.Limits.Disk, value.diskSize),
		"max_processes":  into(&a.Limits.Processes, value.count),

		"secrets_with_outsiders": into(&a.SecretsWithOutsiders, value.flag),
	}
	maps.Copy(known, recipeKeys(&a.Recipe, "."))
	// Which names are free depends on the runtime.
	known["env"] = elsewhere
	for _, s := range Surfaces {
		known[string(s.Name)] = func(v value) {
			app := agent.App{On: s.Name}
			s.read(v, &app)
			a.Apps = append(a.Apps, app)
		}
	}
	maps.Copy(known, networkKeys(&a))
	v.fields(known)
	if v.member("runtime").empty() {
		v.fail("it has no runtime; add \"runtime: %s\"", strings.Join(runtimes, `" or "runtime: `))
	}
	c.readAgentProviders(v, &a)
	c.readOptions(v, &a)
	c.readVariables(v, &a)
	finishNetwork(v, &a)
	if a.Handle == room.Everyone {
		v.fail("@channel addresses a room's roster, so no agent can have that name; give it another `handle`")
	}
	return a
}

var readFollow = oneOf(route.FollowOwn, route.FollowPosted, route.FollowJoined, route.FollowNever)

func (v value) model() string { return matching(`^\S+$`, "is not a model's name; give one word")(v) }

// instructions are taken as written, so that a "${NAME}" in them never hands the agent a secret.
func (v value) instructions() string {
	text := v.literal()
	if len(text) > maxInstructions || strings.ContainsRune(text, 0) {
		v.fail("give at most 64 KiB of text, and put the rest in a file under `mounts`")
	}
	return text
}

func (v value) skills() (all []skill.Skill) {
	for _, item := range v.items() {
		found, err := skill.Read(item.place())
		if err != nil {
			item.fail("%v", err)
		}
		for _, s := range found {
			if slices.ContainsFunc(all, func(other skill.Skill) bool { return other.Name == s.Name }) {
				item.fail("two skills are named %s; rename one", s.Name)
			}
			all = append(all, s)
		}
	}
	return all
}

var channelID = regexp.MustCompile(`^([CG][A-Z0-9]{2,}|\d{15,20}|19:.+)$`)

// channel is an id, or a name with its "#".
func (v value) channel() string {
	text := matching(`^#?[^\s#]+$`, `is not a channel; write it like "#help", in quotes, or give its id`)(v)
	if channelID.MatchString(text) {
		return text
	}
	return "#" + strings.TrimPrefix(text, "#")
}

// reserved matches what a sandbox makes for itself.
var reserved = regexp.MustCompile(`^/($|(etc|tmp|var|run)$|(agent|proc|sys|dev)(/|$))`)

func (v value) mount() string {
	path := v.folder()
	if reserved.MatchString(path) {
		v.fail("the sandbox has its own %s; mount a toolchain's folder, such as /opt/go", path)
	}
	return path
}
