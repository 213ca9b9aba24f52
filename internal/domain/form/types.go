package form

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	typeNames = []string{"array", "boolean", "integer", "null", "number", "object", "string"}
	// holdsSchemas and namesSchemas are the keywords below which a schema has more schemas.
	holdsSchemas = strings.Fields(`items prefixItems additionalItems contains additionalProperties propertyNames
		allOf anyOf oneOf not if then else`)
	namesSchemas = strings.Fields("properties patternProperties dependentSchemas $defs definitions")
)

// CheckTypes refuses a misspelt type. The validator takes one, and then lets no value fit.
func (s *Schema) CheckTypes() error { return checkTypes(s.root) }

func checkTypes(schema gjson.Result) error {
	for _, name := range texts(schema.Get("type")) {
		if !slices.Contains(typeNames, name) {
			return fmt.Errorf("%.40q is not a type; use one of: %s", name, strings.Join(typeNames, ", "))
		}
	}
	var below []gjson.Result
	for _, keyword := range holdsSchemas {
		below = append(below, schema.Get(keyword).Array()...)
	}
	for _, keyword := range namesSchemas {
		below = append(below, schema.Get(gjson.Escape(keyword)+".@values").Array()...)
	}
	for _, inner := range below {
		if err := checkTypes(inner); err != nil {
			return err
		}
	}
	return nil
}
