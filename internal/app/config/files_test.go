package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"parley/internal/agent/skill"
	"parley/internal/app/config"
)

const agentWith = "agents:\n  echo:\n    runtime: claude\n    "

func TestSHOW11ASchemaIsReadAsProgramsWriteIt(t *testing.T) {
	const escaped = `{"properties": {"mood": {"enum": ["\ud83d\ude00", "a\/b"], "default": null}}}`
	const want = `{"properties":{"mood":{"enum":["😀","a/b"],"default":null}}}`
	dir := t.TempDir()
	save(t, dir+"/python.json", escaped)
	save(t, dir+"/tabs.json", strings.ReplaceAll(escaped, "{", "{\r\n\t"))
	save(t, dir+"/schema.yaml", "properties:\r  mood:\r    enum: [😀, a/b]\r    default: ~\r")
	for _, text := range []string{
		agentWith + "output: python.json",
		agentWith + "output: tabs.json",
		agentWith + "output: schema.yaml",
		agentWith + "output: " + escaped,
		agentWith + "output: {properties: {mood: {<<: {enum: [😀, a/b], default: null}}}}",
		`{"agents": {"echo": {"runtime": "claude", "output": ` + escaped + `}}}`,
	} {
		c, err := config.Load(save(t, dir+"/parley.yaml", text), getenv)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := c.Agents[0].Output.String(); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestSHOW11ARefusedSchemaNamesItsCause(t *testing.T) {
	for content, cause := range map[string]string{
		"":                           "s.json is empty",
		"{\n\"title\": \"\\ud83d\"}": "line 2: found invalid Unicode character escape",
		"{\n\"a\": 1\n\"b\": 2}":     "did not find expected ',' or '}'",
		"{\n\"title\": \"caf\x00\"}": "line 2 is not UTF-8",
		`{"items": {"properties": {"a": {"type": "String"}}}}`: `"String" is not a type`,
		`{"properties": {"n": {"maximum": "9"}}}`:              `"maximum" does not take a value of the type string`,
		"```json\n{}\n```":                 "line 1 is a Markdown fence",
		"title:\u00a0a\ntype: object":      "line 1 has a no-break space",
		"type: object\n---\ntype: array\n": "a second document on line 2",
	} {
		dir := t.TempDir()
		save(t, dir+"/s.json", content)
		_, err := config.Load(save(t, dir+"/parley.yaml", agentWith+"output: s.json"), getenv)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestCMD8ASkillIsReadWithAnyLineEnds(t *testing.T) {
	const clean = "---\nname: review\ndescription: \"Reviews \\ud83d\\ude00\"\n---\nRead it.\nThen say.\n"
	for _, end := range []string{"\n", "\r\n", "\r"} {
		dir, installed := t.TempDir(), t.TempDir()
		save(t, dir+"/SKILL.md", strings.ReplaceAll(clean, "\n", end))
		all, err := skill.Read(dir)
		want := skill.Skill{Name: "review", Description: "Reviews 😀", Text: "Read it.\nThen say.", Dir: dir}
		if err != nil || all[0] != want {
			t.Fatalf("with %q: %+v, %v", end, all, err)
		}
		if err := skill.Install(installed, all); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(filepath.Join(installed, "review/SKILL.md")); string(got) != clean {
			t.Errorf("with %q the agent gets %q, %v", end, got, err)
		}
	}
}

func TestCMD8ASkillThatWouldBeMisreadIsRefused(t *testing.T) {
	for content, cause := range map[string]string{
		"":                                  "it is empty",
		"---\nname: review\nRead it.\n":     "front matter does not end",
		"---\nname: review\n---\ncaf\x00\n": "line 4 is not UTF-8",
	} {
		dir := t.TempDir()
		save(t, dir+"/SKILL.md", content)
		if _, err := skill.Read(dir); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestCMD8ASkillThatWindowsSavedIsRead(t *testing.T) {
	const saved = "---\r\ndescription: For the caf\xe9.\r\nname: review\r\n---\r\nDon\x92t guess.\r\nKeep 😀.\r\n"
	dir, installed := t.TempDir(), t.TempDir()
	save(t, dir+"/SKILL.md", saved)
	all, err := skill.Read(dir)
	want := skill.Skill{Name: "review", Description: "For the café.", Text: "Don’t guess.\nKeep 😀.", Dir: dir}
	if err != nil || all[0] != want {
		t.Fatalf("got %+v, %v", all, err)
	}
	if err := skill.Install(installed, all); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(installed, "review/SKILL.md")); !strings.Contains(string(got), want.Text) {
		t.Errorf("the agent gets %q, %v", got, err)
	}
}
