package form

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

// Blank makes the form for a question. Each field opens with its default, if that is a value that it could take.
func (s *Schema) Blank() Form {
	f := s.Of("")
	root := s.Root()
	for i, field := range f.Fields {
		part := root.Property(field.Name)
		if !part.Get("default").Exists() {
			continue
		}
		if filled, ok := fieldOf(field.Name, part, part.Get("default"), !field.Optional); ok {
			filled.Optional = field.Optional
			f.Fields[i] = filled
		}
	}
	return f
}

// Answer checks what was entered on a Blank form, and returns an object with every field's value. A field that is
// left out has the value that it opened with. An empty optional field is absent, or null if its default was cleared.
// The error is a Problems.
func (f Form) Answer(entered chat.Values) (json.RawMessage, error) {
	if f.schema == nil {
		return nil, errors.New("there is no form")
	}
	answer := Changes{}
	problems := f.unknownFields(entered)
	root := f.schema.Root()
	for _, field := range f.Fields {
		values, given := entered[field.Name]
		if !given {
			values = field.Value
		}
		value, wrong := f.check(field, root.Property(field.Name), cleaned(values))
		if wrong != "" {
			problems[field.Name] = wrong
		} else if gjson.ParseBytes(value).Type != gjson.Null || len(field.Value) > 0 {
			answer[field.Name] = value
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if err := f.schema.Check(f.schema.Apply(nil, answer)); err != nil {
		// A demand that spans fields has no one field to blame.
		return nil, Problems{f.Fields[0].Name: "The answer as a whole does not fit: " + err.Error() + "."}
	}
	return json.Marshal(answer)
}

// unknownFields has a problem for each entered name that is not on the form.
func (f Form) unknownFields(entered chat.Values) Problems {
	problems := Problems{}
	for name := range entered {
		if !f.has(name) {
			problems[name] = "There is no such field."
		}
	}
	return problems
}

// cleaned drops empty values, and the CRs that a browser adds.
func cleaned(values []string) []string {
	values = slices.DeleteFunc(slices.Clone(values), empty)
	for i := range values {
		values[i] = strings.ReplaceAll(values[i], "\r\n", "\n")
	}
	return values
}

// check is encode, and also holds the value to its part of the schema.
func (f Form) check(field chat.Field, p Part, entered []string) (value json.RawMessage, wrong string) {
	value, wrong = encode(field, p, entered)
	if wrong == "" && string(value) != "null" {
		wrong = f.misfit(field.Name, value)
	}
	return value, wrong
}
