package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"
)

var jsonErrorPlace = regexp.MustCompile(`^hujson: line (\d+), column \d+: `)

// parseJSONC reads JSON with comments and trailing commas into the nodes that YAML has, so that one reader serves both.
func (r *reader) parseJSONC(text string) (value, error) {
	// A text is nothing but comments if a value can follow it.
	if _, err := hujson.Parse([]byte(text + "\nnull")); err == nil {
		return value{reader: r, node: &yaml.Node{}}, nil
	}
	// The parser wants a line end after a last comment.
	parsed, err := hujson.Parse([]byte(strings.TrimRight(text, "\n") + "\n"))
	if err != nil {
		problem := jsonErrorPlace.ReplaceAllString(err.Error(), "$1: that is not JSON: ")
		return value{}, fmt.Errorf("%s:%s", r.file, problem)
	}
	node := jsonNode(parsed, text)
	return value{reader: r, node: node, line: node.Line}, nil
}

func jsonNode(v hujson.Value, text string) *yaml.Node {
	n := &yaml.Node{Line: 1 + strings.Count(text[:v.StartOffset], "\n")}
	switch v := v.Value.(type) {
	case *hujson.Object:
		n.Kind = yaml.MappingNode
		// Of two members with one name the last counts, as in the editors that read these files.
		seen := map[string]bool{}
		for _, member := range slices.Backward(v.Members) {
			key := jsonNode(member.Name, text)
			if !seen[key.Value] {
				n.Content = append(n.Content, jsonNode(member.Value, text), key)
			}
			seen[key.Value] = true
		}
		slices.Reverse(n.Content)
	case *hujson.Array:
		n.Kind = yaml.SequenceNode
		for _, element := range v.Elements {
			n.Content = append(n.Content, jsonNode(element, text))
		}
	case hujson.Literal:
		n.Kind = yaml.ScalarNode
		if v.Kind() == 'n' {
			n.Tag = "!!null"
		} else {
			n.Value = v.String()
		}
	}
	return n
}
