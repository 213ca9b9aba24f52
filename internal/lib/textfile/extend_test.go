package textfile

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

var newApp = Under("agents", Under("echo", Under("github", Entry{Key: "app_id", Value: "42"})))

// insertion marks, in a file as it should become, what was not there before.
var insertion = regexp.MustCompile(`(?s)«(.*?)»`)

const appLines = "    github:\n      app_id: \"42\"\n"

var layouts = map[string]string{
	"empty":         "«agents:\n  echo:\n" + appLines + "»",
	"only comments": "# Ours.\n---\n«agents:\n  echo:\n" + appLines + "»",
	"no agents yet": "agents: # none\n«  echo:\n" + appLines + "»\nlisten: x\n",
	"comments": "# Top.\nagents:\n  echo:   # ours\n    runtime: 'claude'\n    slack:\n      bot_token: ${BOT}\n" +
		"      # watch: help\n«" + appLines + "»\n  # Another.\n  scout: {runtime: codex}\n",
	"another agent":  "agents:\n  scout:\n    runtime: codex\n«  echo:\n" + appLines + "»# The end.\n...\n",
	"four spaces":    "agents:\n    echo:\n        runtime: claude\n«        github:\n          app_id: \"42\"\n»",
	"a block":        "agents:\n  echo:\n    instructions: |+\n      One.\n\n      # Two\n\n«" + appLines + "»listen: x\n",
	"a long value":   "agents:\n  echo:\n    description: \"one\n  two\"\n«" + appLines + "»",
	"a flat list":    "agents:\n  echo:\n    repos:\n    - a\n    - [b,\n    ]\n«" + appLines + "»",
	"an absent last": "agents:\n  echo:\n    skills:\n«" + appLines + "»listen: x\n",
	"inherits":       "base: &base {runtime: claude}\nagents:\n  echo:\n    <<: *base\n«" + appLines + "»",
	"braces":         `agents: {echo: {slack: {bot_token: "${A}"}«, "github": {"app_id": "42"}»}, b: {}}` + "\n",
	"empty braces":   `agents: {«"echo": {"github": {"app_id": "42"}}»}` + "\n",
	"a last comma":   "agents:\n  echo: {\n    runtime: claude, # }\n  «\"github\": {\"app_id\": \"42\"}»}\n",
	"JSON": "{\n\t\"agents\": {\n\t\t\"echo\": {\n\t\t\t\"url\": \"https:\\/\\/a\"" +
		`«, "github": {"app_id": "42"}»` + "\n\t\t}\n\t}\n}\n",
}

func TestINIT5AFileOnlyGainsTheEntryHoweverItWasSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			wide, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return wide
		}
	}
	for saved, save := range map[string]func(string) string{
		"plainly":      func(s string) string { return s },
		"with a BOM":   func(s string) string { return "\ufeff" + s },
		"with CRLF":    func(s string) string { return strings.ReplaceAll("#\n"+s, "\n", "\r\n") },
		"with CR":      func(s string) string { return strings.ReplaceAll("#\n"+s, "\n", "\r") },
		"Windows-1252": func(s string) string { return "# caf\xe9\x85\n" + s },
		"UTF-16LE":     utf16(unicode.LittleEndian),
		"UTF-16BE":     utf16(unicode.BigEndian),
	} {
		for name, marked := range layouts {
			before, want := save(insertion.ReplaceAllString(marked, "")), save(insertion.ReplaceAllString(marked, "$1"))
			got, err := Extend([]byte(before), newApp)
			if err != nil || string(got) != want {
				t.Errorf("%s, saved %s: %v\ngot  %q\nwant %q", name, saved, err, got, want)
			}
		}
	}
}

func TestINIT5ALastLineNeedsNoEnd(t *testing.T) {
	const before = "agents:\r\n  echo:\r\n    instructions: |\r\n      Be brief."
	got, err := Extend([]byte(before), newApp)
	if want := before + "\r\n    github:\r\n      app_id: \"42\"\r\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestINIT5WhatWouldChangeAnotherValueIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"agents:\n  echo:\n    github: {app_id: 1}\n":       "agents.echo.github.app_id is there already, on line 3",
		"agents:\n  echo: &a {runtime: b}\n  c: {<<: *a}\n": "through an anchor",
		"agents:\n  c: &a {runtime: b}\n  echo: *a\n":       "through an anchor",
		"a: &a {echo: {b: c}}\nagents: {<<: *a}\n":          `"<<" brings that key in`,
		"agents: [echo]\n":  "holds no keys",
		"agents: ~\n":       "without changing what the file has",
		"a: b\n---\nc: d\n": "more than one document",
	} {
		if got, err := Extend([]byte(text), newApp); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q became %q, %v", text, got, err)
		}
	}
	got, err := Extend([]byte("a: b\n"), Entry{Key: "a", Value: "c", Optional: true})
	if err != nil || string(got) != "a: b\n" {
		t.Errorf("an optional entry gave %q, %v", got, err)
	}
}

func TestINIT5AnyTextIsReadBackAsItWasGiven(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "no", "7", " ", "\n", "#", ": ", "}", `"`, "'", `\`, "é", "😀", "*", "- "})
	texts := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(all []string) string { return strings.Join(all, "") })
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(texts, rapid.MapOfN(texts, texts, 1, 3), 1, 3).Draw(t, "file")
		marshal := rapid.SampledFrom([]func(any) ([]byte, error){yaml.Marshal, json.Marshal}).Draw(t, "format")
		before, _ := marshal(want)
		if err := yaml.Unmarshal(before, &want); err != nil {
			t.Skip("the library cannot read what it wrote")
		}
		outer, inner, value := texts.Draw(t, "outer"), "new"+texts.Draw(t, "inner"), texts.Draw(t, "value")
		after, err := Extend(before, Under(outer, Entry{Key: inner, Value: value}))
		if err != nil {
			t.Fatalf("%q: %v", before, err)
		}
		var was, got map[string]map[string]string
		_ = yaml.Unmarshal(before, &was)
		if was[outer] == nil {
			was[outer] = map[string]string{}
		}
		was[outer][inner] = value
		if err := yaml.Unmarshal(after, &got); err != nil || !reflect.DeepEqual(got, was) {
			t.Fatalf("%q became %q: %v", before, after, err)
		}
	})
}
