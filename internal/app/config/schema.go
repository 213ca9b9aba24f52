package config

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parley/internal/domain/form"
	"parley/internal/lib/textfile"
)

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
	case err != nil:
		v.fail("that is not a JSON Schema that stands alone: %v", err)
	case node.Kind != yaml.MappingNode:
		v.fail("that is not a JSON Schema that stands alone: it is no object")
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

// writeJSON keeps the keys' order, which a map would lose.
// It stops once past the limit, since aliases can nest without end.
func writeJSON(out *bytes.Buffer, n *yaml.Node) {
	n = resolve(n)
	switch {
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
		brackets := "[]"
		if n.Kind == yaml.MappingNode {
			brackets = "{}"
		}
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
