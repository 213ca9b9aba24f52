package repair_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"parley/internal/gateway/tools/repair"
	"parley/test/markdowntest"
	"parley/test/scripted"
)

func TestMain(m *testing.M) {
	markdowntest.Seed()
	os.Exit(m.Run())
}

type object = map[string]any

func parse(text string) (value any) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		panic(err)
	}
	return value
}

func write(value any) []byte {
	text, _ := json.Marshal(value)
	return text
}

func TestMCP8WhatProvidersRefuseIsRepaired(t *testing.T) {
	for _, c := range []struct{ given, want string }{
		{`null`, `{"type":"object","properties":{}}`},
		{`{"properties":{"a":"int"}}`, `{"type":"object","properties":{"a":{"type":"integer"}}}`},
		{
			`{"type":"object","properties":{"a":{"type":"array"},"b":{"items":[{"type":"string"}]}}}`,
			`{"type":"object","properties":{"a":{"type":"array","items":{}},"b":{"type":"array","items":{
				"description":"The items come in the order of these alternatives.","anyOf":[{"type":"string"}]}}}}`,
		},
		{
			`{"type":"object","required":["$top"],"properties":{"$top":{},"top":{},"filter[name]":{},"名":{}}}`,
			`{"type":"object","required":["top_2"],"properties":{"top_2":{},"top":{},"filter_name":{},"value":{}}}`,
		},
		{
			`{"oneOf":[{"properties":{"by":{"const":"id"},"id":{}},"required":["by","id"]},
				{"properties":{"by":{"const":"all"}},"required":["by"]},{"type":"string"}]}`,
			`{"type":"object","description":"Give one of these sets of arguments: (by, id) or (by).","required":["by"],
				"properties":{"by":{"anyOf":[{"enum":["id"]},{"enum":["all"]}]},"id":{}}}`,
		},
		{
			`{"$ref":"#/definitions/Node","definitions":{"Unused":{},"Node":{"type":"object","properties":{
				"next":{"$ref":"#/definitions/Node"},"far":{"$ref":"https://example.com/x","title":"Far"}}}}}`,
			`{"type":"object","properties":{"next":{"$ref":"#/$defs/Node"},"far":{"title":"Far"}},"$defs":{
				"Node":{"type":"object","properties":{"next":{"$ref":"#/$defs/Node"},"far":{"title":"Far"}}}}}`,
		},
		{
			`{"type":"object","properties":{"n":{"type":"number","nullable":true,"minimum":0,"exclusiveMinimum":true,
				"required":true},"w":{"pattern":"\\p{L}"}}}`,
			`{"type":"object","required":["n"],"properties":{"n":{"type":["number","null"],"exclusiveMinimum":0},
				"w":{"description":"It must match \\p{L}"}}}`,
		},
	} {
		if c.given != "null" && scripted.CheckTool("t", c.given) == nil {
			t.Errorf("the scripted model takes %s as it is", c.given)
		}
		got, err := repair.Of([]byte(c.given))
		if err != nil {
			t.Fatalf("%s gave %v", c.given, err)
		}
		if !reflect.DeepEqual(parse(string(got.JSON)), parse(c.want)) {
			t.Errorf("%s became\n%s, want\n%s", c.given, got.JSON, c.want)
		}
	}
}

func TestMCP8WhatCannotBeRepairedSaysWhy(t *testing.T) {
	doubling := object{"d40": object{}}
	for i := range 40 {
		next := object{"$ref": fmt.Sprint("#/$defs/d", i+1)}
		doubling[fmt.Sprint("d", i)] = object{"allOf": []any{next, next}}
	}
	for schema, want := range map[string]string{
		`{"type":"string"}`:          "does not describe an object",
		`{"anyOf":[{"$ref":"#"}]}`:   "without end",
		strings.Repeat(" ", 200<<10): "over 128 KiB",
		strings.Repeat(`{"items":`, 50) + "{}" + strings.Repeat("}", 50): "nested",
		string(write(object{"$ref": "#/$defs/d0", "$defs": doubling})):   "written out",
	} {
		if _, err := repair.Of([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s gave %v, want %q", schema, err, want)
		}
	}
}

func TestMCP8OnlyDescribedArgumentsAreRenamed(t *testing.T) {
	s, err := repair.Of([]byte(`{"properties":{"$top":{},"free":{"type":"object"},"more":{"items":{"$ref":"#"}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	got, err := s.Restore([]byte(`{"top":12345678901234567890,"free":{"top":"<"},"more":[{"top":2}]}`))
	if want := `{"$top":12345678901234567890,"free":{"top":"<"},"more":[{"$top":2}]}`; string(got) != want {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	if got, err := s.Restore([]byte(`{"top":1,"$top":2}`)); err == nil {
		t.Errorf("an argument under both its names gave %s", got)
	}
}

var names = rapid.SampledFrom([]string{
	"a", "top", "$top", "@top", "filter[name]", "filter_name", "a b", "名", "", "type", "$ref", strings.Repeat("n", 70),
})

// junk draws keywords with values of any kind.
func junk(t *rapid.T, depth int) any {
	keywords := rapid.SampledFrom(strings.Fields(`type properties required items prefixItems additionalItems enum const
		additionalProperties patternProperties anyOf oneOf allOf not $ref $defs definitions $id $schema pattern format
		minimum exclusiveMinimum maxLength minItems uniqueItems nullable default examples description title`))
	scalars := []any{
		nil, true, false, 1, -1.5, "object", "array", "Int", "any", "(", `\p{L}`, "#", "#/$defs/a", "#/properties/$top",
		"#/anyOf/0", "#/nothing", "https://example.com/s",
	}
	kind := rapid.IntRange(0, 5).Draw(t, "kind")
	if depth > 0 && (depth > 4 || kind == 5) {
		return rapid.SampledFrom(scalars).Draw(t, "scalar")
	}
	members, items := object{}, []any{}
	for range rapid.IntRange(0, 4).Draw(t, "size") {
		switch {
		case depth > 0 && kind == 4:
			items = append(items, junk(t, depth+1))
		case depth > 0 && kind == 3:
			members[names.Draw(t, "name")] = junk(t, depth+1)
		case rapid.Bool().Draw(t, "plain"):
			members[keywords.Draw(t, "keyword")] = rapid.SampledFrom(scalars).Draw(t, "scalar")
		default:
			members[keywords.Draw(t, "keyword")] = junk(t, depth+1)
		}
	}
	if len(items) > 0 {
		return items
	}
	return members
}

func TestMCP8AnySchemaIsRepairedOrLeftOut(t *testing.T) {
	var repaired, all int
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			given := write(object{"properties": object{names.Draw(t, "name"): junk(t, 0)}, "allOf": []any{junk(t, 0)}})
			all++
			s, err := repair.Of(given)
			if err != nil {
				continue
			}
			repaired++
			if err := scripted.CheckTool("t", string(s.JSON)); err != nil {
				t.Fatalf("%s became %s: %v", given, s.JSON, err)
			}
		}
	})
	if repaired < all*3/4 {
		t.Errorf("only %d of %d were repaired", repaired, all)
	}
}

// sample is a schema with a value that fits it. Each property's title is its name, by which the model's name is found.
type sample struct {
	schema object
	value  any
}

func drawSample(t *rapid.T, depth int, defs object) sample {
	kind := rapid.IntRange(0, 5).Draw(t, "kind")
	if depth > 3 {
		kind = 5
	}
	switch {
	case kind == 5 && depth > 0:
		return sample{object{"type": "integer", "minimum": 1}, float64(rapid.IntRange(1, 99).Draw(t, "n"))}
	case kind == 4 && depth > 0:
		item := drawSample(t, depth+1, defs)
		return sample{object{"items": item.schema}, []any{item.value}}
	}
	schema, value := object{"type": "object"}, object{}
	properties := object{}
	for _, name := range rapid.SliceOfNDistinct(names, 0, 3, rapid.ID).Draw(t, "names") {
		part := drawSample(t, depth+1, defs)
		part.schema["title"] = "of " + name
		properties[name], value[name] = part.schema, part.value
	}
	schema["properties"], schema["required"] = properties, slices.Sorted(maps.Keys(properties))
	switch kind {
	case 1:
		name := fmt.Sprint("d", len(defs))
		defs[name] = schema
		return sample{object{"$ref": "#/definitions/" + name}, value}
	case 2:
		return sample{object{"oneOf": []any{object{"required": []any{"other"}}, schema}}, value}
	case 3:
		return sample{object{"allOf": []any{schema}}, value}
	}
	return sample{schema, value}
}

// asTheModelWrites renames a value's members by the titles in the repaired schema.
func asTheModelWrites(value any, offered map[string]string) any {
	switch value := value.(type) {
	case object:
		renamed := object{}
		for name, member := range value {
			renamed[offered["of "+name]] = asTheModelWrites(member, offered)
		}
		return renamed
	case []any:
		return []any{asTheModelWrites(value[0], offered)}
	}
	return value
}

func findTitles(schema gjson.Result, offered map[string]string) {
	for name, part := range schema.ForEach {
		if part.Type == gjson.JSON {
			offered[part.Get("title").Str] = name.Str
			findTitles(part, offered)
		}
	}
}

func TestMCP8WhatTheServerTakesCanBeWrittenAndComesBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		defs := object{}
		given := drawSample(t, 0, defs)
		given.schema["definitions"] = defs
		s, err := repair.Of(write(given.schema))
		if err != nil {
			t.Fatalf("%s gave %v", write(given.schema), err)
		}
		offered := map[string]string{}
		findTitles(gjson.ParseBytes(s.JSON), offered)
		written := asTheModelWrites(given.value, offered)

		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource("urn:tool", parse(string(s.JSON))); err != nil {
			t.Fatal(err)
		}
		if err := compiler.MustCompile("urn:tool").Validate(written); err != nil {
			t.Fatalf("%s does not take %s: %v", s.JSON, write(written), err)
		}
		restored, err := s.Restore(write(written))
		if err != nil || !reflect.DeepEqual(parse(string(restored)), given.value) {
			t.Fatalf("%s came back as %s (%v), by %s", write(given.value), restored, err, s.JSON)
		}
	})
}

func FuzzMCP8AnySchemaIsRepairedOrLeftOut(f *testing.F) {
	f.Add(`{"anyOf":[{"properties":{"$top":{"$ref":"#/anyOf/0"}}},{"required":["a"]}]}`, `{"top":{"top":1}}`)
	f.Fuzz(func(t *testing.T, schema, arguments string) {
		s, err := repair.Of([]byte(schema))
		if err != nil {
			return
		}
		if err := scripted.CheckTool("t", string(s.JSON)); err != nil {
			t.Fatalf("it became %s: %v", s.JSON, err)
		}
		restored, err := s.Restore([]byte(arguments))
		if err == nil && json.Valid([]byte(arguments)) && !json.Valid(restored) {
			t.Fatalf("the arguments became %s", restored)
		}
	})
}
