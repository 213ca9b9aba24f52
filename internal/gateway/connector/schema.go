package connector

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// inOrder puts the required properties first, in their order. The SDK has lost the order in which they were written.
func inOrder(schema json.RawMessage) json.RawMessage {
	var whole, properties map[string]json.RawMessage
	var required []string
	if json.Unmarshal(schema, &whole) != nil || json.Unmarshal(whole["properties"], &properties) != nil {
		return schema
	}
	_ = json.Unmarshal(whole["required"], &required) // the schema may have none
	var members []string
	for _, name := range append(required, slices.Sorted(maps.Keys(properties))...) {
		if properties[name] != nil {
			quoted, _ := json.Marshal(name)
			members = append(members, string(quoted)+":"+string(properties[name]))
			delete(properties, name)
		}
	}
	whole["properties"] = []byte("{" + strings.Join(members, ",") + "}")
	ordered, _ := json.Marshal(whole)
	return ordered
}
