package tool

import (
	"encoding/json"
	"testing"

	"github.com/tidwall/gjson"

	"parley/internal/lib/secret"
)

func FuzzEachChoiceOfAnMCPQuestionLeadsBackToItsValue(f *testing.F) {
	f.Add(`{"a":{"type":"string","enum":["x","x ",1],"enumNames":["Decline"],"default":"x"},"b":{"type":"boolean"}}`)
	f.Add(`{"a":{"type":"array","items":{"anyOf":[{"title":"T","const":1},{"title":"T","const":null}]},"default":[1]}}`)
	f.Add(`{"a":{"anyOf":[{"type":"string"},{"type":"null"}]}}`)
	f.Fuzz(func(t *testing.T, properties string) {
		schema := []byte(`{"properties":` + properties + `}`)
		if !json.Valid(schema) {
			return
		}
		for _, field := range fieldsOf(schema, secret.NewMasker()) {
			if form := field.forForm(); !json.Valid(form) {
				t.Errorf("the form has %q", form)
			}
			for i, label := range field.labels {
				value := field.valueOf(gjson.ParseBytes(marshal(label)))
				if string(value) != string(field.values[i]) || !json.Valid(value) {
					t.Errorf("%q stands for %q, and gives %q", label, field.values[i], value)
				}
			}
		}
	})
}
