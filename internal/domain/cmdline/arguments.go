package cmdline

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// runsValue matches the options by which common tools run a program that their caller names.
	runsValue = regexp.MustCompile(`^--?(exec|toolexec|vettool|eval|upload-pack|receive-pack|open-files-in-pager|pre|` +
		`hostname-bin|script-shell|node-options|to-command|checkpoint-action|(use-)?compress-program|config-env)(=|$)`)
	// shortened holds such options of the programs that take any beginning of an option for the whole.
	shortened = map[string][]string{
		"git":  {"--exec-path", "--extcmd", "--open-files-in-pager", "--receive-pack", "--upload-pack"},
		"make": {"--eval"},
		"npm":  {"--node-options", "--script-shell"},
		"sort": {"--compress-program"},
		"tar":  {"--checkpoint-action", "--to-command", "--use-compress-program"},
	}
	// anyOption matches a pattern that can spell an option's name, as `{--exec,}` and `--exe{c,c}` do.
	anyOption = regexp.MustCompile(`(?s)^(-[^=]*[{*?[]|\{(.*[{,}])?-)`)

	// takesScript matches a wrapper's option that takes a script, or by which any word can be replaced.
	takesScript = map[string]*regexp.Regexp{
		"env":   regexp.MustCompile(`^(-\w*S|--s)`),
		"flock": regexp.MustCompile(`^(-\w*c|--com)`),
		"npx":   regexp.MustCompile(`^(-c|--call)`),
		"sudo":  regexp.MustCompile(`^(-\w*[is]|--shell|--login)`),
		"xargs": regexp.MustCompile(`^(-\w*[Ii]|--r)`),
	}

	awk = regexp.MustCompile(`^[gmn]?awk$`)
	// changesRecipes matches a variable, which make pastes into what it runs, and a makefile that is not a file.
	changesRecipes = regexp.MustCompile(`(?s)\$|^[^-].*=|^-[a-zA-Z]*E|(^|f|=)(-$|/dev/|/proc/)`)
)

// namesCode reports whether a command's argument can have its program run something.
func namesCode(words []word, at int) bool {
	program, w := words[0].program(), words[at]
	name, value, assigns := strings.Cut(w.text, "=")
	shortens := func(option string) bool { return len(name) > len("--") && strings.HasPrefix(option, name) }
	if runsValue.MatchString(w.text) || slices.ContainsFunc(shortened[program], shortens) ||
		w.form == pattern && anyOption.MatchString(w.text) {
		return true
	}
	braced := w.form == pattern && strings.Contains(w.text, "{")
	switch {
	case program == "find":
		return w.form != literal
	case program == "printf":
		return at == 1 && (w.form != literal || strings.HasPrefix(w.text, "-v"))
	case program == "test", program == "[":
		// A variable's name may have a subscript, which is evaluated.
		return w.form == pattern || w.is("-v")
	case program == "read", program == "unset", program == "wait":
		return w.form != literal || strings.Contains(w.text, "[")
	case awk.MatchString(program):
		return w.form == expanded || braced || strings.Contains(w.text, "system") || strings.Contains(w.text, "|")
	case program == "git":
		return gitRuns(words, at)
	case program == "make":
		return braced || changesRecipes.MatchString(w.text)
	case program == "tar":
		return tarRuns.MatchString(w.text)
	case takesScript[program] != nil:
		return takesScript[program].MatchString(w.text) || assigns && settingRuns(name, word{value, w.form})
	}
	return false
}

var (
	tarRuns = regexp.MustCompile(`^-[a-zA-Z]*[IF]`)

	// gitValues are git's own options that take the next word.
	gitValues = strings.Fields("-C -c --git-dir --work-tree --namespace --attr-source")
	// harmlessSetting matches those of git's settings that surely name no program. Many others do.
	harmlessSetting = regexp.MustCompile(`(?i)^((user|color|advice|safe)\.|init\.defaultBranch=|[\w.]+=(true|false|cat)$)`)
	// subcommandRuns matches the arguments by which a subcommand of git's runs something.
	subcommandRuns = map[string]*regexp.Regexp{
		"clone":         regexp.MustCompile(`^(-[a-z]*[cu]|--co|--te)`),
		"difftool":      regexp.MustCompile(`^-[a-z]*x`),
		"filter-branch": regexp.MustCompile(`^--`),
		"grep":          regexp.MustCompile(`^-[a-zA-Z]*O`),
		"rebase":        regexp.MustCompile(`^-[a-z]*x`),
	}
)

// gitRuns is namesCode for git.
func gitRuns(words []word, at int) bool {
	w, sub := words[at], 1
	for ; sub < len(words) && words[sub].isOption(); sub++ {
		if slices.Contains(gitValues, words[sub].text) {
			sub++
		}
	}
	switch {
	case at < sub:
		return words[at-1].is("-c") && !harmlessSetting.MatchString(w.text)
	case at == sub:
		return w.form != literal
	case words[sub].is("bisect"):
		return at > sub+1 && words[sub+1].is("run")
	case words[sub].is("submodule"):
		return slices.ContainsFunc(words[sub:at], func(w word) bool { return w.is("foreach") })
	}
	if name, _, _ := strings.Cut(w.text, "="); name == "--output" {
		// A command that otherwise only reads could write git's own settings.
		return true
	}
	runs := subcommandRuns[words[sub].text]
	return runs != nil && runs.MatchString(w.text) || strings.HasPrefix(strings.ToLower(w.text), "alias.")
}
