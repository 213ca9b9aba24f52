package config

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"parley/internal/domain/chat"
	"parley/internal/domain/recipe"
)

// A thread is told of up to maxLeftOut keys, in up to maxKeyText bytes each.
const maxLeftOut, maxKeyText = 40, 80

var (
	// createCommands are in the order in which they run.
	createCommands = []string{"onCreateCommand", "updateContentCommand", "postCreateCommand"}
	// editorKeys change nothing in a container.
	editorKeys = []string{"$schema", "name", "customizations", "extensions", "settings"}
)

// devcontainer reads the parts of a devcontainer.json that a sandbox can honour. See https://containers.dev.
type devcontainer struct {
	recipe.Found
	// dir is the repository's folder in the working tree.
	dir string
}

func readDevcontainer(r *reader, text, dir string) (recipe.Found, error) {
	root, err := r.parseJSONC(text)
	if err != nil {
		return recipe.Found{}, err
	}
	d := &devcontainer{dir: dir}
	for _, m := range root.object() {
		switch {
		case m.blank(), slices.Contains(editorKeys, m.name), slices.Contains(createCommands, m.name):
		case m.name == "image":
			d.readImage(m)
		case m.name == "containerEnv":
			d.readEnv(m)
		default:
			d.leaveOut(m)
		}
	}
	for _, key := range createCommands {
		if len(r.problems) == 0 {
			d.readCommand(root.member(key))
		}
	}
	return d.Found, nil
}

// object is members, with an error in JSON's terms.
func (v value) object() []value {
	if !v.empty() && v.node.Kind != yaml.MappingNode {
		v.fail(`give an object here, like {"name": "value"}`)
		return nil
	}
	return v.members()
}

// blank reports whether a value is null, "", [] or {}.
func (v value) blank() bool { return v.node.Value == "" && len(v.node.Content) == 0 }

func (d *devcontainer) leaveOut(v value) {
	if len(d.LeftOut) < maxLeftOut {
		d.LeftOut = append(d.LeftOut, chat.Clip(v.path, maxKeyText))
	}
}

func (d *devcontainer) readImage(v value) {
	text, known := d.fill(v.literal())
	if !known {
		d.leaveOut(v)
		return
	}
	v.node = &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	d.Image = v.image()
}

// readEnv leaves out the variables that a sandbox cannot have, since the file was not written for Parley.
func (d *devcontainer) readEnv(v value) {
	for _, m := range v.object() {
		text, known := d.fill(m.literal())
		if !known || m.empty() || !variableName.MatchString(m.name) || reservedForAnyRuntime(m.name) != "" {
			d.leaveOut(m)
			continue
		}
		if m.name == recipe.Path && !recipe.Refers(text, recipe.Path) {
			text += ":${PATH}"
		}
		m.checkVariableValue(text)
		if d.Env == nil {
			d.Env = map[string]string{}
		}
		d.Env[m.name] = inFolder(text, d.dir)
	}
}

// devVariable matches the file's own variables. Its groups are the kind, the name and the default, with its colon.
var devVariable = regexp.MustCompile(`\$\{(?:(localEnv|env|containerEnv):(\w+)(:[^}]*)?|` +
	`(?:local|container)WorkspaceFolder(?:Basename)?|devcontainerId)\}`)

// fill replaces the file's variables in a text that no shell reads. known is false if one of them has no value.
// A variable of the local machine has only its default, since that machine is the server.
func (d *devcontainer) fill(text string) (filled string, known bool) {
	known = true
	filled = devVariable.ReplaceAllStringFunc(text, func(ref string) string {
		groups := devVariable.FindStringSubmatch(ref)
		kind, name, fallback := groups[1], groups[2], groups[3]
		switch {
		case kind == "containerEnv" && slices.Contains(recipe.SandboxVariables, name):
			return "${" + name + "}"
		case fallback != "":
			return fallback[1:]
		case kind != "":
		case strings.HasSuffix(ref, "WorkspaceFolder}"):
			return "${" + recipe.Work + "}"
		case strings.HasSuffix(ref, "WorkspaceFolderBasename}"):
			return path.Base(path.Join("work", d.dir))
		}
		known = false
		return ""
	})
	return filled, known
}

// readCommand adds a script for a command, or for an object of commands that run side by side and must all succeed.
func (d *devcontainer) readCommand(v value) {
	if v.blank() {
		return
	}
	var script strings.Builder
	if v.node.Kind == yaml.MappingNode {
		script.WriteString("started=()\n")
		for _, m := range v.members() {
			if !m.blank() {
				fmt.Fprintf(&script, "%s &\nstarted+=($!)\n", d.commandLine(m))
			}
		}
		script.WriteString(`status=0; for pid in "${started[@]}"; do wait "$pid" || status=$?; done; exit "$status"`)
	} else {
		script.WriteString(d.commandLine(v))
	}
	v.checkScript(script.String())
	d.Setup = append(d.Setup, recipe.Script{Dir: d.dir, Text: script.String()})
}

// commandLine gives bash's words for a command. A string goes to /bin/sh, and an array's words go to no shell.
func (d *devcontainer) commandLine(v value) string {
	var words []string
	if v.node.Kind != yaml.SequenceNode {
		words = []string{"/bin/sh", "-c"}
	}
	for _, item := range v.items() {
		words = append(words, d.shellWord(item.literal()))
	}
	return strings.Join(words, " ")
}

// shellWord quotes a text as one word, in which bash fills in the file's variables and nothing else.
func (d *devcontainer) shellWord(text string) string {
	var word strings.Builder
	end := 0
	for _, at := range devVariable.FindAllStringIndex(text, -1) {
		word.WriteString(shellQuote(text[end:at[0]]))
		word.WriteString(d.shellVariable(text[at[0]:at[1]]))
		end = at[1]
	}
	word.WriteString(shellQuote(text[end:]))
	return word.String()
}

func (d *devcontainer) shellVariable(ref string) string {
	groups := devVariable.FindStringSubmatch(ref)
	kind, name, fallback := groups[1], groups[2], strings.TrimPrefix(groups[3], ":")
	switch {
	case kind == "containerEnv":
		return fmt.Sprintf(`"$(printenv %s || printf %%s %s)"`, name, shellQuote(fallback))
	case strings.HasSuffix(ref, "WorkspaceFolder}") && kind == "":
		return `"$PWD"`
	}
	// A variable with no value is blank, as the specification says.
	filled, _ := d.fill(ref)
	return shellQuote(filled)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
