// Package form makes a form of a JSON Schema, and checks what is entered on it. Every surface draws the same form.
package form

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// Schema is a JSON Schema that values can be checked against.
type Schema struct {
	root     gjson.Result
	resolved *jsonschema.Resolved
}

// maxSchema and maxDepth bound the time that reading a schema takes.
const maxSchema, maxDepth = 128 << 10, 64

// Read fetches nothing, so it refuses a schema that refers to another.
func Read(text string) (*Schema, error) {
	if len(text) > maxSchema {
		return nil, errors.New("it is over 128 KiB")
	}
	if tooDeep(gjson.Parse(text), 0) {
		return nil, fmt.Errorf("it is nested over %d deep", maxDepth)
	}
	var s jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return nil, plainly(err)
	}
	// The validator knows two drafts, and each only by one spelling.
	if strings.Contains(s.Schema, "draft-0") {
		s.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		s.Schema = ""
	}
	resolved, err := s.Resolve(nil)
	if err != nil {
		return nil, err
	}
	// The schema is written anew to get what the validator has, whatever keys were repeated.
	understood, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	root := gjson.ParseBytes(understood)
	if (&Schema{root: root}).loops(root, new(maxSteps)) {
		return nil, errors.New("it refers to itself without end")
	}
	return &Schema{root: gjson.Parse(text), resolved: resolved}, nil
}

// plainly words a keyword's wrong value without Go's names for types.
func plainly(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok || wrong.Field == "" {
		return err
	}
	keyword := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
	return fmt.Errorf("%q does not take a value of the type %s", keyword, wrong.Value)
}

func tooDeep(v gjson.Result, depth int) (found bool) {
	v.ForEach(func(_, inner gjson.Result) bool {
		found = inner.Type == gjson.JSON && (depth == maxDepth || tooDeep(inner, depth+1))
		return !found
	})
	return found
}

func (s *Schema) String() string { return s.root.Raw }

const (
	// maxNesting is how many references and alternatives may lead to one value's type.
	maxNesting = 16
	// maxSteps is how many may be followed in a whole schema.
	maxSteps = 20_000
)

// loops reports whether checking some value would never end, which the validator does not notice.
func (s *Schema) loops(part gjson.Result, budget *int) bool {
	// An inner $id changes what the references below it mean.
	rebased := part.Raw != s.root.Raw && part.Get(`\$id`).Type == gjson.String && strings.Contains(part.Raw, `"$ref"`)
	found := part.IsObject() && (rebased || s.endless(part, 0, budget))
	part.ForEach(func(_, inner gjson.Result) bool {
		found = found || inner.Type == gjson.JSON && s.loops(inner, budget)
		return !found
	})
	return found
}

// sameValueKeywords lead to schemas that apply to the same value, and not to a part of it.
var sameValueKeywords = []string{
	"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas.@values", "dependencies.@values",
}

// endless reports whether the schemas that apply to one value lead on past maxNesting, or past the budget of steps.
func (s *Schema) endless(node gjson.Result, depth int, budget *int) bool {
	*budget--
	if depth > maxNesting || *budget < 0 || node.Get(`\$dynamicRef`).Exists() {
		return true
	}
	var same []gjson.Result
	if ref := node.Get(`\$ref`); ref.Type == gjson.String {
		target := s.target(ref.Str)
		if !target.Exists() {
			return true
		}
		same = append(same, target)
	}
	for _, keyword := range sameValueKeywords {
		same = append(same, node.Get(keyword).Array()...)
	}
	return slices.ContainsFunc(same, func(next gjson.Result) bool { return s.endless(next, depth+1, budget) })
}

func (s *Schema) target(ref string) gjson.Result {
	node := s.root
	ref, err := url.PathUnescape(ref)
	if err != nil || !strings.HasPrefix(ref+"/", "#/") {
		return gjson.Result{}
	}
	for _, name := range strings.Split(ref, "/")[1:] {
		node = node.Get(gjson.Escape(strings.NewReplacer("~1", "/", "~0", "~").Replace(name)))
	}
	return node
}

// Part is the schema of one value, as the layers that describe it: its own, and those that it refers to.
type Part struct {
	schema *Schema
	layers []gjson.Result
}

// Root is the schema of the whole value. It works on a nil Schema too.
func (s *Schema) Root() Part {
	if s == nil {
		return Part{}
	}
	return s.part(s.root)
}

// part follows references, and alternatives of which only one is not null.
func (s *Schema) part(node gjson.Result) Part {
	p := Part{schema: s}
	for range maxNesting {
		if !node.IsObject() {
			break
		}
		p.layers = append(p.layers, node)
		var ways []gjson.Result
		if ref := node.Get(`\$ref`).Str; ref != "" {
			ways = append(ways, s.target(ref))
		}
		for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
			for _, way := range node.Get(keyword).Array() {
				if way.Get("type").Str != "null" {
					ways = append(ways, way)
				}
			}
		}
		if len(ways) != 1 {
			break
		}
		node = ways[0]
	}
	return p
}

// Get returns a keyword's value.
func (p Part) Get(keyword string) gjson.Result {
	for _, layer := range p.layers {
		if found := layer.Get(keyword); found.Exists() {
			return found
		}
	}
	return gjson.Result{}
}

// Property is the schema of a member.
func (p Part) Property(name string) Part {
	return p.schema.part(p.Get("properties." + gjson.Escape(name)))
}

// Items is the schema of a list's items.
func (p Part) Items() Part { return p.schema.part(p.Get("items")) }

// Names lists the properties in the schema's order.
func (p Part) Names() []string { return texts(p.Get("properties.@keys")) }

func texts(list gjson.Result) (all []string) {
	for _, item := range list.Array() {
		all = append(all, item.String())
	}
	return all
}

// kind is the part's one type besides null. It is "" if there are none or several.
func (p Part) kind() (kind string) {
	for _, t := range p.Get("type").Array() {
		if t.Str == "null" {
			continue
		}
		if kind != "" {
			return ""
		}
		kind = t.Str
	}
	return kind
}

// Check says in a line why a value does not fit, or is nil.
func (s *Schema) Check(value []byte) error {
	var instance any
	if err := json.Unmarshal(value, &instance); err != nil {
		return err
	}
	err := s.resolved.Validate(instance)
	if err == nil {
		return nil
	}
	var where string
	for _, m := range property.FindAllStringSubmatch(err.Error(), -1) {
		where = m[1] + ": "
	}
	what := fraction.ReplaceAllString(trail.ReplaceAllString(err.Error(), ""), "$1$2$3")
	return &Misfit{where, chat.Clip(strings.Join(strings.Fields(what), " "), 200)}
}

// The validator's errors are text: a trail through the schema, then the keyword, with numbers as fractions.
var (
	trail    = regexp.MustCompile(`validating \S+: `)
	property = regexp.MustCompile(`validating \S*/properties/([^/\s]+): `)
	fraction = regexp.MustCompile(`(\d+)/1\b|(\d+)\.0+\b|(\d+\.\d*[1-9])0+\b`)
)

// Misfit is why a value does not fit a schema.
type Misfit struct{ where, what string }

func (m *Misfit) Error() string { return fmt.Sprint(m.where, m.what) }

// eachAlone is the schema with no demand but those on single properties, so that each field can be judged by itself.
func (s *Schema) eachAlone() (*Schema, error) {
	alone := struct {
		Draft       string                     `json:"$schema,omitempty"`
		Defs        json.RawMessage            `json:"$defs,omitempty"`
		Definitions json.RawMessage            `json:"definitions,omitempty"`
		Properties  map[string]json.RawMessage `json:"properties"`
	}{
		Draft:       s.root.Get(`\$schema`).Str,
		Defs:        []byte(s.root.Get(`\$defs`).Raw),
		Definitions: []byte(s.root.Get("definitions").Raw),
		Properties:  map[string]json.RawMessage{},
	}
	for name, part := range s.Root().Get("properties").Map() {
		alone.Properties[name] = []byte(part.Raw)
	}
	text, err := json.Marshal(alone)
	if err != nil {
		return nil, err
	}
	return Read(string(text))
}
