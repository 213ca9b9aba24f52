package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"parley/internal/domain/chat"
)

// value is a place in the file. Reading it notes any problem and goes on, so that one run reports them all.
type value struct {
	*reader
	node *yaml.Node
	// name is its key and path all the keys that lead to it. line is where the key stands.
	name, path string
	line       int
}

func (v value) fail(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if v.path != "" {
		text = v.path + ": " + text
	}
	v.problems = append(v.problems, problem{line: max(v.line, min(v.node.Line, 1)), text: text})
}

func (v value) empty() bool { return v.node.Kind == 0 || v.node.Tag == "!!null" }

// maxKeyInPath cuts a long key, which each problem below it would repeat.
const maxKeyInPath = 200

func (v value) pathTo(key string) string {
	return strings.TrimPrefix(v.path+"."+chat.Clip(key, maxKeyInPath), ".")
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// members returns a mapping's values in order, with those that "<<" brings in.
func (v value) members() []value { return v.merged(map[*yaml.Node]bool{}) }

func (v value) merged(seen map[*yaml.Node]bool) (all []value) {
	if v.empty() || seen[v.node] {
		return nil
	}
	seen[v.node] = true
	if v.node.Kind != yaml.MappingNode {
		v.fail(`write "key: value" lines here, with a space after each colon`)
		return nil
	}
	var inherited []value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key := pair[0]
		m := value{reader: v.reader, node: resolve(pair[1]), name: key.Value, path: v.pathTo(key.Value), line: key.Line}
		switch {
		case key.Tag == "!!merge":
			m.path = v.path
			for _, base := range m.items() {
				inherited = append(inherited, base.merged(seen)...)
			}
		case lines[m.name] != 0:
			m.fail("it is set on line %d too; remove one", lines[m.name])
		default:
			all = append(all, m)
			lines[m.name] = m.line
		}
	}
	for _, m := range inherited {
		if lines[m.name] == 0 {
			all = append(all, m)
			lines[m.name] = m.line
		}
	}
	return all
}

// member returns one value of a mapping. If it is absent it is empty, and stands on the mapping's line.
func (v value) member(name string) value {
	for _, m := range v.members() {
		if m.name == name {
			return m
		}
	}
	return value{reader: v.reader, node: &yaml.Node{}, name: name, path: v.pathTo(name), line: v.line}
}

// items returns a list's values. A lone value counts as a list of one.
func (v value) items() (all []value) {
	if v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	for _, n := range v.node.Content {
		all = append(all, value{reader: v.reader, node: resolve(n), path: v.path, line: n.Line})
	}
	return all
}

// keys says how to read each key of a mapping.
type keys map[string]func(value)

// fields reads a mapping whose keys are known.
func (v value) fields(known keys) {
	for _, m := range v.members() {
		m.field(known)
	}
}

// field reads one member of a mapping whose keys are known.
func (v value) field(known keys) {
	read, ok := known[v.name]
	switch {
	case !ok:
		v.fail("there is no such key; %s", suggest(v.name, slices.Sorted(maps.Keys(known))))
	case v.empty():
		v.fail(`it has no value; give one, in quotes if it begins with "#", or remove the line`)
	default:
		read(v)
	}
}

func suggest(given string, choices []string) string {
	distance := func(choice string) int { return levenshtein.ComputeDistance(strings.ToLower(given), choice) }
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= 2 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of: " + strings.Join(choices, ", ")
}

// into makes a reader that stores what read returns.
func into[T any](target *T, read func(value) T) func(value) {
	return func(v value) { *target = read(v) }
}

// listOf makes a reader of a list.
func listOf[T any](read func(value) T) func(value) []T {
	return func(v value) (all []T) {
		for _, item := range v.items() {
			all = append(all, read(item))
		}
		return all
	}
}

// elsewhere is for a key that is read out of turn.
func elsewhere(value) {}
