package config_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"parley/internal/app/config"
)

func docs(t *testing.T, name string) string {
	text, err := os.ReadFile("../../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func schema(t *testing.T) (root *jsonschema.Schema) {
	if err := json.Unmarshal([]byte(docs(t, "parley.schema.json")), &root); err != nil {
		t.Fatal(err)
	}
	return root
}

// key is a place in the schema.
type key struct {
	*jsonschema.Schema
	// path has "name" for a key that the owner chooses, and page is where it is described.
	path []string
	page string
}

func keysOf(root *jsonschema.Schema, at key) (all []key) {
	at.page = cmp.Or(at.Comment, at.page)
	all = append(all, at)
	below := func(s *jsonschema.Schema, names ...string) {
		all = append(all, keysOf(root, key{s, slices.Concat(at.path, names), at.page})...)
	}
	if name := filepath.Base(at.Ref); at.Ref != "" && name != "secret" {
		below(root.Defs[name])
	}
	for _, s := range at.AnyOf {
		below(s)
	}
	for name, s := range at.Properties {
		below(s, name)
	}
	if at.Properties == nil && at.AdditionalProperties != nil {
		below(at.AdditionalProperties, "name")
	}
	return all
}

// load reads a file that has one value, at a path.
func load(t *testing.T, dir string, path []string, value string) (*config.Config, error) {
	for i, name := range slices.Backward(path) {
		if i == 2 && path[0] == "agents" && name != "runtime" {
			value += ", runtime: claude"
		}
		value = fmt.Sprintf("{%s: %s}", name, value)
	}
	return config.Load(save(t, dir+"/parley.yaml", value), getenv)
}

func TestTheSchemaHasTheReadersKeysChoicesAndDefaults(t *testing.T) {
	const unknown = "zzzzzzzzzzzz"
	root, dir := schema(t), t.TempDir()
	for _, k := range keysOf(root, key{Schema: root}) {
		given, want := unknown, strings.Fields(strings.Trim(fmt.Sprint(k.Enum), "[]"))
		want = slices.AppendSeq(want, maps.Keys(k.Properties))
		if k.Properties["on"] != nil {
			given = "{on: push, " + unknown + ": 1}"
		} else if k.Properties != nil {
			given = "{" + unknown + ": 1}"
		}
		if len(want) > 0 {
			_, err := load(t, dir, k.path, given)
			listed := regexp.MustCompile(unknown + `.*use one of: (.*)`).FindStringSubmatch(fmt.Sprint(err))
			slices.Sort(want)
			if listed == nil || !slices.Equal(slices.Sorted(strings.SplitSeq(listed[1], ", ")), want) {
				t.Errorf("%v has %v in the schema, and the reader says %v", k.path, want, err)
			}
		}
		if k.Default != nil && k.path[0] != "providers" {
			usual, _ := load(t, dir, []string{"agents"}, "{}")
			if k.path[0] == "agents" {
				usual, _ = load(t, dir, k.path[:2], "{runtime: claude}")
			}
			if got, err := load(t, dir, k.path, string(k.Default)); err != nil || !reflect.DeepEqual(got, usual) {
				t.Errorf("the default of %v is not %s: %v", k.path, k.Default, err)
			}
		}
	}
}

func TestTheReferenceHasTheSchemasKeysAndDefaults(t *testing.T) {
	root, known := schema(t), map[string]string{}
	for _, k := range keysOf(root, key{Schema: root})[1:] {
		name := k.path[len(k.path)-1]
		known[name] = cmp.Or(known[name], strings.Trim(string(k.Default), `"`))
		if name != "name" && !regexp.MustCompile("[`.{ ]"+name+"[`.:]").MatchString(docs(t, k.page)) {
			t.Errorf("%s does not describe %v", k.page, k.path)
		}
	}
	tableRow := regexp.MustCompile("(?m)^\\| (`.*?) \\|(.*?)\\|.*\\|$")
	for _, row := range tableRow.FindAllStringSubmatch(docs(t, "configuration.md"), -1) {
		for _, m := range regexp.MustCompile("(\\w+)`").FindAllStringSubmatch(row[1], -1) {
			usual, ok := known[m[1]]
			statesDefault := strings.TrimSpace(row[2]) != "" && m[1] != "listen" && m[1] != "hold"
			if !ok || statesDefault && !strings.Contains(row[2], usual) {
				t.Errorf("the schema has no %s, or its default is not%s", m[1], row[2])
			}
		}
	}
}

func TestTheDocsExamplesFitTheSchema(t *testing.T) {
	resolved, err := schema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	check := func(example string) error {
		var document any
		// An example may leave out what another has shown.
		example = strings.ReplaceAll(example, "    runtime: claude\n", "")
		example = regexp.MustCompile(`(?m)^agents:\n  \w+:\n`).ReplaceAllString(example, "${0}    runtime: claude\n")
		if err := yaml.Unmarshal([]byte(example), &document); err != nil {
			return err
		}
		return resolved.Validate(document)
	}
	pages, _ := filepath.Glob("../../../docs/*.md")
	for _, page := range pages {
		yamlBlock := regexp.MustCompile("(?s)```yaml\n(.*?)```")
		for _, m := range yamlBlock.FindAllStringSubmatch(docs(t, filepath.Base(page)), -1) {
			ofOthers := strings.Contains(m[1], "display_information") || strings.HasPrefix(m[1], "apiVersion:") ||
				strings.HasPrefix(m[1], "# values.yaml")
			if err := check(m[1]); err != nil && !ofOthers {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
	if check("agents: {echo: {runtime: claude, folow: own}}") == nil {
		t.Error("a misspelt key fits")
	}
}
