package config

import (
	"slices"
	"strings"
	"time"

	"parley/internal/domain/cmdline"
	"parley/internal/domain/event"
	"parley/internal/domain/policy"
	"parley/internal/pipeline/turn/tool"
)

// ownTools are the names that belong to no server.
var ownTools = append(
	[]string{event.Shell, event.Edit, event.Read, event.Fetch, event.WebSearch, "push"}, tool.Names()...,
)

func (c *Config) rules(v value) policy.Rules { return listOf(c.rule)(v) }

func (c *Config) rule(v value) (r policy.Rule) {
	v.fields(keys{
		"tool":     into(&r.Tool, c.toolPattern),
		"command":  into(&r.Commands, value.beginnings),
		"action":   into(&r.Action, oneOf(policy.Allow, policy.Ask, policy.Deny)),
		"reason":   into(&r.Reason, line(200, "does not fit a message")),
		"marks":    into(&r.Marks, value.marks),
		"confirm":  into(&r.Confirm, value.flag),
		"editable": func(v value) { r.Fixed = !v.flag() },
		"remember": func(v value) { r.Once = !v.flag() },
		"deadline": into(&r.Deadline, timeUpTo(policy.MaxDeadline)),
	})
	if v.member("tool").empty() || v.member("action").empty() {
		v.fail("give a tool and an action")
	} else if r.Confirm && r.Action == policy.Allow {
		v.member("confirm").fail("a call that is allowed is not confirmed; make the action ask")
	} else if len(r.Commands) > 0 && r.Tool != event.Shell {
		v.member("command").fail("only a rule for the tool shell can match a command; write `tool: shell`")
	}
	return r
}

const maxBeginning = 500

// beginnings refuses an empty list, which would make the rule one for every command.
func (v value) beginnings() []cmdline.Beginning {
	all := listOf(value.beginning)(v)
	if len(all) == 0 {
		v.fail("give the beginning of a command, such as `git status`, or a list of them")
	}
	return all
}

// pastedQuotes undoes what an editor or a chat does to a command.
var pastedQuotes = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "\u00a0", " ")

func (v value) beginning() cmdline.Beginning {
	before := len(v.problems)
	text := line(maxBeginning, "is no beginning of a command")(v)
	b, err := cmdline.ParseBeginning(pastedQuotes.Replace(text))
	if err != nil && len(v.problems) == before {
		v.fail("%q %v", text, err)
	}
	return b
}

// toolPattern refuses a pattern that no tool could match, since a slip in a rule that denies would go unseen.
func (c *Config) toolPattern(v value) string {
	known := slices.Clone(ownTools)
	for _, name := range c.serverNames() {
		known = append(known, name+".*")
	}
	return v.check(c.couldMatchTool, "matches no tool; "+suggest(v.node.Value, known))
}

func (c *Config) couldMatchTool(pattern string) bool {
	if strings.ContainsAny(pattern, `[]\?`) {
		return false
	}
	if slices.ContainsFunc(ownTools, policy.Rule{Tool: pattern}.Matches) {
		return true
	}
	// A server's tools are not known yet, so only the part before them is checked.
	server, tool, dotted := strings.Cut(pattern, ".")
	if start, _, wild := strings.Cut(pattern, "*"); wild && !dotted {
		server, tool = start+"*", "*"
	}
	return tool != "" && slices.ContainsFunc(c.serverNames(), policy.Rule{Tool: server}.Matches)
}

func (v value) marks() map[string]event.Mark {
	all := map[string]event.Mark{}
	for _, m := range v.members() {
		all[m.name] = oneOf(event.Marks...)(m)
	}
	return all
}

func timeUpTo(most time.Duration) func(value) time.Duration {
	const least = time.Second
	return func(v value) time.Duration {
		before := len(v.problems)
		d := v.duration()
		if (d < least || d > most) && len(v.problems) == before {
			v.fail("give a time from %s to %s", least, most)
		}
		return d
	}
}

func (v value) ladder() (steps []policy.Escalation) {
	recipient := matching(`^\S+$`, `is not an account's name, a member id, or a channel such as "#ops"`)
	for _, item := range v.items() {
		var s policy.Escalation
		item.fields(keys{
			"after":  into(&s.After, timeUpTo(policy.MaxDeadline)),
			"notify": into(&s.Notify, listOf(recipient)),
		})
		if item.member("after").empty() || len(steps) > 0 && s.After <= steps[len(steps)-1].After {
			item.fail("give each step an `after`, counted from the asking and later than the one before")
		}
		steps = append(steps, s)
	}
	return steps
}
