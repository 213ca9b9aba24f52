package connector

import (
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzASchemaMeansTheSameInAnyOrder(f *testing.F) {
	f.Add([]byte(`{"type":"object","properties":{"a":{"type":"string"},"b<":true},"required":["b<","c","b<"]}`))
	f.Add([]byte(`{"properties":{},"required":[1,""]}`))
	f.Fuzz(func(t *testing.T, schema []byte) {
		var before, after map[string]any
		if json.Unmarshal(schema, &before) != nil {
			return
		}
		if properties, has := before["properties"]; has && properties == nil {
			before["properties"] = map[string]any{}
		}
		ordered := inOrder(schema)
		if err := json.Unmarshal(ordered, &after); err != nil || !reflect.DeepEqual(before, after) {
			t.Errorf("it becomes %s, %v", ordered, err)
		}
	})
}
