package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"parley/internal/domain/event"
	"parley/internal/domain/form"
	"parley/internal/domain/policy"
	"parley/internal/lib/textfile"
	"parley/internal/pipeline/turn/tool"
)

// ownTools are the names that belong to no server.
var ownTools = append([]string{event.Shell, event.Edit, event.Read, event.Fetch, "push"}, tool.Names()...)

func (c *Config) rules(v value) policy.Rules { return listOf(c.rule)(v) }

func (c *Config) rule(v value) (r policy.Rule) {
	v.fields(keys{
		"tool":     into(&r.Tool, c.toolPattern),
		"action":   into(&r.Action, oneOf(policy.Allow, policy.Ask, policy.Deny)),
		"reason":   into(&r.Reason, matching(`^.{1,200}$`, "does not fit a message; give one line of up to 200 characters")),
		"marks":    into(&r.Marks, value.marks),
		"confirm":  into(&r.Confirm, value.flag),
		"editable": func(v value) { r.Fixed = !v.flag() },
		"deadline": into(&r.Deadline, within(time.Second, policy.MaxDeadline)),
	})
	if v.member("tool").empty() || v.member("action").empty() {
		v.fail("give a tool and an action")
	} else if r.Confirm && r.Action == policy.Allow {
		v.member("confirm").fail("a call that is allowed is not confirmed; make the action ask")
	}
	return r
}

// toolPattern refuses one that no tool could match, since a slip in a rule that denies would go unseen.
func (c *Config) toolPattern(v value) string {
	known := slices.Clone(ownTools)
	for _, name := range c.serverNames() {
		known = append(known, name+".*")
	}
	return v.check(func(s string) bool {
		// A server's tools are not known yet, so only the part before them is checked.
		server, tool, dotted := strings.Cut(s, ".")
		if start, _, wild := strings.Cut(s, "*"); wild && !dotted {
			server, tool = start+"*", "*"
		}
		return !strings.ContainsAny(s, `[]\?`) &&
			(slices.ContainsFunc(ownTools, policy.Rule{Tool: s}.Matches) || tool != "" && slices.ContainsFunc(c.serverNames(), policy.Rule{Tool: server}.Matches))
	}, "matches no tool; "+suggest(v.node.Value, known))
}

func (v value) marks() map[string]event.Mark {
	all := map[string]event.Mark{}
	for _, m := range v.members() {
		all[m.name] = oneOf(event.Marks...)(m)
	}
	return all
}

func within(least, most time.Duration) func(value) time.Duration {
	return func(v value) time.Duration {
		before := len(v.problems)
		d := v.duration()
		if (d < least || d > most) && len(v.problems) == before {
			v.fail("give a time from %s to %s", least, most)
		}
		return d
	}
}

func (v value) ladder() (steps []policy.Step) {
	for _, item := range v.items() {
		var s policy.Step
		item.fields(keys{
			"after":  into(&s.After, within(time.Second, policy.MaxDeadline)),
			"notify": into(&s.Notify, listOf(matching(`^\S+$`, `is not an account's name, a member id, or a channel such as "#ops"`))),
		})
		if item.member("after").empty() || len(steps) > 0 && s.After <= steps[len(steps)-1].After {
			item.fail("give each step an `after`, counted from the asking and later than the one before")
		}
		steps = append(steps, s)
	}
	return steps
}

// maxSchema leaves room for it in the agent's instructions.
const maxSchema = 32 << 10

// schema is a JSON Schema that is written in place, or a file's path.
func (v value) schema() *form.Schema {
	node := v.node
	if node.Kind == yaml.ScalarNode {
		node = v.schemaFile()
	}
	if node == nil {
		return nil
	}
	var text bytes.Buffer
	writeJSON(&text, node)
	schema, err := form.Read(text.String())
	if err == nil {
		err = schema.CheckTypes()
	}
	switch {
	case text.Len() > maxSchema:
		v.fail("it is over 32 KiB")
	case err != nil || node.Kind != yaml.MappingNode:
		v.fail("that is not a JSON Schema that stands alone: %v", cmp.Or(err, errors.New("it is no object")))
	}
	return schema
}

// schemaFile parses the file that v names. It returns nil after noting why it cannot.
func (v value) schemaFile() *yaml.Node {
	before := len(v.problems)
	text := v.content()
	if len(v.problems) > before {
		return nil
	}
	documents, err := textfile.YAML(text)
	switch {
	case err != nil:
		v.fail("%s is neither JSON nor YAML: %s", v.node.Value, strings.TrimPrefix(err.Error(), "yaml: "))
	case len(documents) == 0:
		v.fail("%s is empty; put a JSON Schema in it", v.node.Value)
	case len(documents) > 1 && documents[1].Content[0].Tag != "!!null":
		v.fail("%s has a second document on line %d; remove it", v.node.Value, documents[1].Line)
	default:
		return documents[0].Content[0]
	}
	return nil
}

// writeJSON keeps the keys' order, which a map would lose. It stops once past the limit, since aliases can nest without end.
func writeJSON(out *bytes.Buffer, n *yaml.Node) {
	switch n = resolve(n); {
	case out.Len() > maxSchema:
	case n.Tag == "!!null":
		out.WriteString("null")
	case n.Kind == yaml.ScalarNode:
		text, _ := json.Marshal(n.Value)
		if plain := strings.ToLower(n.Value); n.Tag != "!!str" && json.Valid([]byte(plain)) {
			text = []byte(plain)
		}
		out.Write(text)
	default:
		brackets := map[yaml.Kind]string{yaml.MappingNode: "{}", yaml.SequenceNode: "[]"}[n.Kind]
		out.WriteByte(brackets[0])
		for i, inner := range mergedContent(n) {
			if n.Kind == yaml.MappingNode && i%2 == 1 {
				out.WriteByte(':')
			} else if i > 0 {
				out.WriteByte(',')
			}
			writeJSON(out, inner)
		}
		out.WriteByte(brackets[1])
	}
}

// mergedContent is a node's content, with the members that "<<" brings in.
func mergedContent(n *yaml.Node) (content []*yaml.Node) {
	merges := slices.ContainsFunc(n.Content, func(key *yaml.Node) bool { return key.Tag == "!!merge" })
	if n.Kind != yaml.MappingNode || !merges {
		return n.Content
	}
	for _, m := range (value{reader: &reader{}, node: n}).members() {
		content = append(content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: m.name}, m.node)
	}
	return content
}
