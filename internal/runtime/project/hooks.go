package project

import (
	"context"
	"encoding/json"
	"path"
	"strings"
)

// Hooks are commands by the event that runs them. Claude Code and Codex share the format.
type Hooks map[string][]hookGroup

type hookGroup struct {
	Matcher string `json:"matcher,omitempty"`
	Hooks   []hook `json:"hooks"`
}

type hook struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Args make Command the name of a program, and not a line for a shell.
	Args    []string `json:"args,omitempty"`
	If      string   `json:"if,omitempty"`
	Timeout float64  `json:"timeout,omitempty"`
	Async   bool     `json:"async,omitempty"`
}

// Hooks gathers the commands in the named files of each repository. It leaves out the hooks that would answer a request
// for permission in Parley's place, and those that are no commands, which can choose a model or a host.
func (t *Tree) Hooks(ctx context.Context, names ...string) Hooks {
	all := Hooks{}
	for _, dir := range t.Dirs {
		for _, name := range names {
			var file struct{ Hooks Hooks }
			parse := func(content []byte) error { return json.Unmarshal(content, &file) }
			if t.Parse(ctx, path.Join(dir, name), parse) {
				all.add(file.Hooks, t.Inside(dir))
			}
		}
	}
	delete(all, "PermissionRequest")
	return all
}

func (all Hooks) add(more Hooks, dir string) {
	for event, groups := range more {
		for _, group := range groups {
			kept := hookGroup{Matcher: group.Matcher}
			for _, h := range group.Hooks {
				if h.Type == "command" {
					kept.Hooks = append(kept.Hooks, h.in(dir))
				}
			}
			if len(kept.Hooks) > 0 {
				all[event] = append(all[event], kept)
			}
		}
	}
}

// in makes a hook run in its own repository, which is not always where the program was started.
func (h hook) in(dir string) hook {
	command := h.Command
	if h.Args != nil {
		command = "exec"
		for _, word := range append([]string{h.Command}, h.Args...) {
			command += " " + quote(strings.ReplaceAll(word, "${CLAUDE_PROJECT_DIR}", dir))
		}
	}
	h.Command = "export CLAUDE_PROJECT_DIR=" + quote(dir) + "; cd " + quote(dir) + " || exit 1\n" + command
	h.Args = nil
	return h
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
