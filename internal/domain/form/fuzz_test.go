package form

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/domain/chat"
)

func FuzzASK4AnEditChangesOnlyItsFieldAndStillFits(f *testing.F) {
	f.Add(`{"required":["n"],"$defs":{"t":{"type":"array","items":{"enum":["a",3]}}},
"properties":{"n":{"type":"integer","minimum":1},"t":{"$ref":"#/$defs/t"},
"at":{"anyOf":[{"type":"string","format":"date-time"},{"type":"null"}]},
"l":{"type":"array","items":{"type":"string"}},"on":{"type":"boolean"},"s":{"type":"string"}}}`,
		`{"at":"2027-01-31T09:00:30Z","deep":{},"l":["x"],"n":2,"s":"a\r\nb","t":["a"]}`, "3")
	for _, schema := range endless {
		f.Add(schema, `{"a":"x"}`, "y")
	}
	f.Fuzz(func(t *testing.T, text, object, entered string) {
		// The gateway writes arguments anew in the same way.
		var members map[string]any
		schema, err := Read(text)
		if err != nil || json.Unmarshal([]byte(object), &members) != nil || members == nil {
			return
		}
		before, _ := json.Marshal(members)
		form, untouched := schema.Of(string(before)), chat.Values{}
		if len(form.Fields) > maxFields {
			t.Fatalf("it has %d fields", len(form.Fields))
		}
		if schema.Check(before) != nil {
			return
		}
		for _, field := range form.Fields {
			untouched[field.Name] = field.Value
		}
		if changes, err := form.Edit(untouched); err != nil || len(changes) > 0 {
			t.Fatalf("sent back untouched, it gives %s, %v", changes, err)
		}
		for _, field := range form.Fields {
			changes, err := form.Edit(chat.Values{field.Name: {entered}})
			after := schema.Apply(before, changes)
			isAnother := func(name string) bool { return name != field.Name }
			changedAnother := slices.ContainsFunc(slices.Collect(maps.Keys(changes)), isAnother)
			if err == nil && (!gjson.ValidBytes(after) || schema.Check(after) != nil || changedAnother) {
				t.Fatalf("an edit of %q gives %s", field.Name, after)
			}
		}
	})
}
