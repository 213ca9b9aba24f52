package scripted

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
)

var (
	toolName     = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	// checked has the verdict on each schema, since every call repeats them.
	checked sync.Map
)

// Tools lists the tools that a request declares, wherever it does.
func (r Request) Tools() (all []gjson.Result) {
	var add func(tools gjson.Result)
	add = func(tools gjson.Result) {
		for _, tool := range tools.Array() {
			if tool.Get("tools").IsArray() {
				add(tool.Get("tools"))
			} else {
				all = append(all, tool)
			}
		}
	}
	add(gjson.Get(r.Body, "tools"))
	add(gjson.Get(r.Body, "input.#(tools)#"))
	return all
}

// refuseBadTools answers as the providers do if one tool is not to their liking: they refuse the whole call.
func (c *Call) refuseBadTools() (refused bool) {
	var names []string
	for i, tool := range c.Tools() {
		name, schema := tool.Get("name").Str, tool.Get("input_schema")
		repeated := schema.Exists() && slices.Contains(names, name)
		names = append(names, name)
		where := fmt.Sprintf("tools.%d.custom.input_schema", i)
		if !schema.Exists() {
			schema, where = tool.Get("parameters"), fmt.Sprintf("Invalid schema for function '%s'", name)
		}
		if !schema.Exists() || tool.Get("type").Str == "tool_search" {
			continue
		}
		err := CheckTool(name, schema.Raw)
		if repeated {
			err = errors.New("Tool names must be unique")
		}
		if err != nil {
			c.Reject(where + ": " + err.Error())
			return true
		}
	}
	return false
}

// Reject answers that the request is not valid. It must come before anything is said.
func (c *Call) Reject(message string) {
	c.out.failed = true
	c.out.w.Header().Set("Content-Type", "application/json")
	c.out.w.WriteHeader(http.StatusBadRequest)
	fmt.Fprintf(c.out.w, `{"type":"error","error":{"type":"invalid_request_error","message":%s}}`, quote(message))
}

// CheckTool holds a tool to the demands of Anthropic and of OpenAI together.
func CheckTool(name, schema string) error {
	if !toolName.MatchString(name) {
		return fmt.Errorf("name: String should match pattern '%s'", toolName)
	}
	verdict, known := checked.Load(schema)
	if !known {
		verdict = checkSchema(gjson.Parse(schema))
		checked.Store(schema, verdict)
	}
	err, _ := verdict.(error)
	return err
}

func checkSchema(schema gjson.Result) error {
	if schema.Get("type").Str != "object" {
		return errors.New("schema must have type 'object'")
	}
	for _, keyword := range []string{"oneOf", "allOf", "anyOf", "enum", "not"} {
		if schema.Get(keyword).Exists() {
			return fmt.Errorf("input_schema does not support %s at the top level", keyword)
		}
	}
	if err := compile(schema.Raw); err != nil {
		return fmt.Errorf("JSON schema is invalid. It must match JSON Schema draft 2020-12: %w", err)
	}
	return checkParts(schema)
}

// compile goes by draft 2020-12 whatever the schema says, and fetches nothing.
func compile(schema string) error {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	if err != nil {
		return err
	}
	delete(document.(map[string]any), "$schema")
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	// The providers' engines know more than Go's does, and lack \p.
	compiler.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		if strings.Contains(pattern, `\p{`) {
			return nil, errors.New("it is not a 'regex'")
		}
		return regexp.Compile("")
	})
	if err := compiler.AddResource("urn:tool", document); err != nil {
		return err
	}
	_, err = compiler.Compile("urn:tool")
	return err
}

func checkParts(schema gjson.Result) error {
	isArray := slices.ContainsFunc(schema.Get("type").Array(), func(t gjson.Result) bool { return t.Str == "array" })
	if isArray && !schema.Get("items").Exists() {
		return errors.New("array schema missing items")
	}
	for name := range schema.Get("properties").ForEach {
		if !propertyName.MatchString(name.Str) {
			return fmt.Errorf("properties: Property keys should match pattern '%s'", propertyName)
		}
	}
	for _, within := range []string{
		"properties.@values", `\$defs.@values`, "definitions.@values", "items", "additionalProperties",
		"anyOf", "oneOf", "allOf", "prefixItems",
	} {
		for _, part := range schema.Get(within).Array() {
			if err := checkParts(part); err != nil {
				return err
			}
		}
	}
	return nil
}
