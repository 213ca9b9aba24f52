package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
)

// Extend adds entries to a YAML file, each at the end of its mapping. It only inserts, so the file keeps its comments,
// order, encoding and line ends. A key that the file has is an error, unless the entry has Entries to go below it.
func Extend(data []byte, entries ...Entry) ([]byte, error) {
	order := unicode.LittleEndian
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		order = unicode.BigEndian
	default:
		text, err := extendText(string(data), entries)
		return []byte(text), err
	}
	wide := unicode.UTF16(order, unicode.ExpectBOM)
	narrow, err := wide.NewDecoder().Bytes(data)
	if err != nil {
		return nil, err
	}
	text, err := extendText(string(narrow), entries)
	if err != nil {
		return nil, err
	}
	return wide.NewEncoder().Bytes([]byte(text))
}

// draft is a file that is being extended. Its text has the file's own bytes.
type draft struct{ text, newline string }

var (
	lineEnd = regexp.MustCompile(`\r\n|\r|\n`)
	// lineBreak has all that the parser counts lines by.
	lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
)

func extendText(text string, entries []Entry) (string, error) {
	d := draft{text: text, newline: "\n"}
	if first := lineEnd.FindString(text); first != "" {
		d.newline = first
	}
	if strings.TrimPrefix(text, "\ufeff") != "" && strings.TrimRight(text, "\r\n") == text {
		d.text += d.newline
	}
	for _, e := range entries {
		if err := d.add(nil, e); err != nil {
			return "", err
		}
	}
	return d.text, nil
}

// add puts an entry in the mapping that the keys of path lead to, which the file has.
func (d *draft) add(path []string, e Entry) error {
	root, err := rootOf(d.text)
	if err != nil {
		return err
	}
	var key *yaml.Node
	mapping := root
	for _, name := range path {
		key, mapping = lookUp(mapping, name)
	}
	name := strings.Join(append(slices.Clone(path), e.Key), ".")
	if mapping.Anchor != "" || mapping.Kind == yaml.AliasNode {
		return fmt.Errorf("%s cannot be added, since other keys may share that place through an anchor", name)
	}
	if mapping.Kind != yaml.MappingNode && mapping.Tag != "!!null" {
		return fmt.Errorf("%s cannot be added, since that place holds no keys", name)
	}
	found, _ := lookUp(mapping, e.Key)
	switch {
	case found == nil && inherits(mapping, e.Key) && !e.Optional:
		return fmt.Errorf(`%s cannot be added, since "<<" brings that key in`, name)
	case e.Optional && (found != nil || inherits(mapping, e.Key)):
		return nil
	case found == nil && !d.insert(root, key, mapping, e):
		return fmt.Errorf("%s cannot be added without changing what the file has", name)
	case found == nil:
		return nil
	case e.Entries == nil:
		return fmt.Errorf("%s is there already, on line %d", name, found.Line)
	}
	for _, inner := range e.Entries {
		if err := d.add(append(slices.Clone(path), e.Key), inner); err != nil {
			return err
		}
	}
	return nil
}

// rootOf gives a null for a file that has no value.
func rootOf(raw string) (*yaml.Node, error) {
	text, err := Decode([]byte(raw))
	if err != nil {
		return nil, err
	}
	documents, err := YAML(text)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, nil
	}
	if slices.ContainsFunc(documents[1:], func(d *yaml.Node) bool { return d.Content[0].Tag != "!!null" }) {
		return nil, errors.New("the file has more than one document")
	}
	return documents[0].Content[0], nil
}

func lookUp(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == name {
			return pair[0], pair[1]
		}
	}
	return nil, nil
}

// inherits is for a key that the mapping does not have itself.
func inherits(mapping *yaml.Node, name string) bool {
	var all map[string]yaml.Node
	_ = mapping.Decode(&all) // whoever reads the file reports its faults
	_, has := all[name]
	return has
}

// maxTries bounds the work on a file in which no place is right.
const maxTries = 200

// insert has to search, because the parser does not say where a value ends. It takes the first text that reads as the
// file did, with the entry added to the mapping. key is the mapping's own, or nil for the root.
func (d *draft) insert(root, key, mapping *yaml.Node, e Entry) bool {
	added, err := rootOf("{" + e.member() + "}")
	if err != nil {
		return false
	}
	var places iter.Seq[string]
	switch {
	case mapping.Style&yaml.FlowStyle != 0:
		places = d.beforeBraces(lastLine(mapping), e)
	case mapping.Kind == yaml.MappingNode:
		places = d.betweenLines(lastLine(mapping), mapping.Column-1, e)
	case key != nil:
		places = d.betweenLines(key.Line, key.Column+1, e)
	default:
		places = d.betweenLines(len(lineBreak.FindAllString(d.text, -1)), 0, e)
	}
	*mapping = yaml.Node{Kind: yaml.MappingNode, Content: append(mapping.Content, added.Content...)}
	tries := 0
	for text := range places {
		got, err := rootOf(text)
		if err == nil && alike(got, root) {
			d.text = text
			return true
		}
		tries++
		if tries == maxTries {
			break
		}
	}
	return false
}

// lastLine is where the last value in a node begins.
func lastLine(n *yaml.Node) int {
	for _, inner := range slices.Backward(n.Content) {
		// The parser puts an absent value where the next token is.
		if inner.Tag != "!!null" || inner.Value != "" {
			return lastLine(inner)
		}
	}
	return n.Line
}

// lineStarts gives the offset of each line, and of the end of the text.
func (d *draft) lineStarts() []int {
	starts := []int{len(d.text) - len(strings.TrimPrefix(d.text, "\ufeff"))}
	for _, match := range lineBreak.FindAllStringIndex(d.text, -1) {
		starts = append(starts, match[1])
	}
	return starts
}

// betweenLines yields the text with the entry after line first, and then after each later line.
func (d *draft) betweenLines(first, indent int, e Entry) iter.Seq[string] {
	margin := strings.Repeat(" ", indent)
	lines := margin + strings.Join(e.Lines(), d.newline+margin) + d.newline
	starts := d.lineStarts()
	return func(yield func(string) bool) {
		for _, at := range starts[min(first, len(starts)-1):] {
			// Whatever is indented further, a comment too, belongs to the value above it.
			next := strings.TrimLeft(d.text[at:], "\r\n")
			if !strings.HasPrefix(next, margin+" ") && !yield(d.text[:at]+lines+d.text[at:]) {
				return
			}
		}
	}
}

// beforeBraces yields the text with the entry before each closing brace from line first on.
func (d *draft) beforeBraces(first int, e Entry) iter.Seq[string] {
	starts := d.lineStarts()
	return func(yield func(string) bool) {
		for brace := starts[min(first, len(starts))-1]; brace < len(d.text); brace++ {
			if d.text[brace] != '}' {
				continue
			}
			// The first place is the neater, but it may be in a comment.
			for _, at := range []int{len(strings.TrimRight(d.text[:brace], " \t\r\n")), brace} {
				for _, comma := range []string{", ", ""} {
					if !yield(d.text[:at] + comma + e.member() + d.text[at:]) {
						return
					}
				}
			}
		}
	}
}

func alike(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.Anchor == b.Anchor && slices.EqualFunc(a.Content, b.Content, alike)
}
