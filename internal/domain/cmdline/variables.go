package cmdline

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// evaluated matches the variables whose values a shell runs, and those by which a program finds other code.
	evaluated = regexp.MustCompile(`^(BASH_\w+|ENV|PS[0-4]|PROMPT_COMMAND|SHELLOPTS|GIT_CONFIG(_\w+)?|GIT_EXEC_PATH|` +
		`GIT_TEMPLATE_DIR|LD_(PRELOAD|AUDIT)|PERL5OPT)$`)
	// holdsCommand matches the variables whose value common programs run as a command.
	holdsCommand = regexp.MustCompile(`^(\w*(EDITOR|PAGER|ASKPASS|_RSH)|VISUAL|BROWSER|SHELL|LESS(OPEN|CLOSE)|` +
		`GIT_(SSH|SSH_COMMAND|PROXY_COMMAND|EXTERNAL_DIFF)|CC|CXX|RUSTC(_\w*WRAPPER)?|(?i:npm_config_(script_shell|git)))$`)
	// holdsOptions matches the variables whose words a program takes for its own arguments, and names that program.
	holdsOptions = map[string]string{"GOFLAGS": "go", "MAKEFLAGS": "make", "NODE_OPTIONS": "node", "TAR_OPTIONS": "tar"}
	// idle are the commands with which people switch a pager or an editor off.
	idle = []string{"", ":", "cat", "false", "true"}
)

// settingRuns reports whether giving a variable a value can have a program run something.
func settingRuns(name string, value word) bool {
	program, isOptions := holdsOptions[name]
	switch {
	case evaluated.MatchString(name):
		return true
	case holdsCommand.MatchString(name):
		return !slices.ContainsFunc(idle, value.is)
	case !isOptions:
		return false
	}
	words := []word{{text: program}}
	for option := range strings.FieldsSeq(value.text) {
		words = append(words, word{text: strings.Trim(option, `"'`)})
		if namesCode(words, len(words)-1) || strings.Contains(option, "data:") {
			return true
		}
	}
	return value.form == expanded
}

// assign takes a variable that the line sets. A command that it holds counts as one of the line's.
func (r *reader) assign(n *syntax.Assign) {
	r.doubt()
	if n.Index != nil {
		// The subscript is evaluated.
		r.giveUp()
	}
	if n.Name == nil {
		return
	}
	var value word
	if n.Value != nil {
		value = wordOf(n.Value)
	}
	if !settingRuns(n.Name.Value, value) {
		return
	}
	if holdsCommand.MatchString(n.Name.Value) && value.form == literal && !n.Append {
		r.read(value.text)
		return
	}
	r.giveUp()
}
